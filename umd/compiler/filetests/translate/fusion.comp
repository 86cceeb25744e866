// A sum fuses with a product of its own function, and not with one that was passed to it.
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { float x, y; };
float add(const float a, const float b) { return a + b; }
void main() {
    x = x * x + y;
    y = add(y * y, x);
}

// check: fma
// not: fma
// check: fadd
