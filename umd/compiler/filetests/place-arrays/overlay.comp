// The arrays of three calls share their bytes, even in a loop. The one that lives across them has its own.
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { uint x; };
uint scramble(uint y) {
    uint inner[100];
    inner[y] = y;
    return inner[x];
}
void main() {
    uint outer[10];
    for (uint turn = 0; turn < x; turn++) outer[turn] = scramble(scramble(scramble(turn)));
    x = outer[x];
}

// check: 440 bytes of private memory
