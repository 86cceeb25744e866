// An array that is passed by value and only read is read where it lies, and only the element that is used.
layout(local_size_x = 8) in;
struct Table { uvec4 rows[64]; };
layout(binding = 0) uniform Uniforms { Table table; };
layout(binding = 1) buffer Target { uint result; };
uint pick(Table copy, uint row) { return copy.rows[row].y; }
void main() { result = pick(table, result); }

// not: space: Private
// check: write
