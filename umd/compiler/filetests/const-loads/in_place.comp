// Only the read that no write can come before is freed. A uniform buffer is never written.
layout(local_size_x = 8) in;
layout(binding = 0) readonly buffer Source { uint source; };
layout(binding = 1) buffer Target { uint target; };
layout(binding = 2) uniform Uniforms { uint scale; };
void main() {
    target = source;
    target = source * scale;
}

// check: checkbuffer
// nextln: = readconst
// check: write
// check: = read mask
// check: = readconst
