//! The copy engine against closed forms.
