// A large copy between buffers is one loop, with no variable in between.
layout(local_size_x = 8) in;
struct Grid { uint cells[100000]; };
layout(binding = 0) buffer Data { Grid from, to; };
void main() { to = from; }

// not: space: Private
// check: = read
// not: = read
// check: write
// not: write
// check: i32x8(0x186a0)
