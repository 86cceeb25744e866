// Each table is stored once, however often and in whatever order it is read.
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { uint x; };
const uint small[5] = {3, 1, 4, 1, 5};
const uint large[20] = {2, 7, 1, 8, 2, 8, 1, 8, 2, 8, 4, 5, 9, 0, 4, 5, 2, 3, 5, 3};
void main() { x = large[small[large[small[x] + 1] % 5]] + large[19]; }

// not: private memory
// check: 100 bytes of constant memory
