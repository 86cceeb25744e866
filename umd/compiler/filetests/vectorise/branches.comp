// A uniform branch stays a branch. A divergent one becomes the mask of the write.
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { uint words[]; };
void main() {
    if (gl_WorkGroupID.x == 3) {
        if (words[gl_LocalInvocationIndex] < 7) words[9] = 1;
    }
}

// check: $(group=$V): bool = ieq $V, i32(3)
// check: branch $group
// check: mask = ult
// check: any
// check: write $V
