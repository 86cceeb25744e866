// The write of one turn comes before the read of the next.
layout(local_size_x = 8) in;
layout(binding = 0) readonly buffer Source { uint source; };
layout(binding = 1) buffer Target { uint target; };
void main() {
    for (uint turn = 0; turn < gl_WorkGroupID.x; turn++) target = source + 1;
}

// not: readconst
// check: = read mask
