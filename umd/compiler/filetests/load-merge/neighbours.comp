// Neighbours are read at once, but not across a write.
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { uint words[]; };
void main() {
    uint i = words[gl_LocalInvocationIndex];
    words[0] = words[i] + words[i + 1] + words[i + 2];
    words[1] = words[i + 3];
}

// check: $(== read .* count: 3)
// check: write
// check: $(== read .* count: 1)
