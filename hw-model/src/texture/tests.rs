//! The texture unit against closed forms.
