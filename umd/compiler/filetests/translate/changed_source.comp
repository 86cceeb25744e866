// The source changes before the copy is read, so the copy is made.
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { uint index; uint words[20]; };
void main() {
    uint copy[20] = words;
    words[3] = 0;
    index = copy[index];
}

// check: $(=write .* space: Private)
// check: $(=write .* space: Buffer)
// check: $(=read .* space: Private)
