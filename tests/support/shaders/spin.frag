#version 450
layout(push_constant) uniform constants { uint rounds; };
layout(location = 0) out vec4 color;

void main()
{
   uint value = uint(gl_FragCoord.x * gl_FragCoord.y);
   for (uint i = 0; i < rounds; i++)
      value = value * 1664525u + (value >> 7) + i;
   color = unpackUnorm4x8(value);
}
