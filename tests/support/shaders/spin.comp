#version 450
// Busy for as many rounds as it is told.
layout(local_size_x = 64) in;
layout(push_constant) uniform constants { uint rounds; };
layout(binding = 0) buffer results { uint values[]; };

void main()
{
   uint value = gl_GlobalInvocationID.x;
   for (uint i = 0; i < rounds; i++)
      value = value * 1664525u + (value >> 7) + i;
   values[gl_GlobalInvocationID.x % 16384u] = value;
}
