#include "drvtrace/vulkan_memory.h"

#include <string_view>

namespace {

// Formats that follow one another in both Vulkan and RMV.
struct format_run {
   int32_t first;
   uint8_t count;
   uint8_t rmv_first;
   // Which channel, counted from the lowest bits, holds red, green, blue and alpha.
   char swizzle[5];
};

// From VK_KHR_maintenance5, which older headers lack.
constexpr int32_t format_a1b5g5r5 = 1000470000, format_a8 = 1000470001;

// RMV has nothing for three channels of 8 or 16 bits, 64-bit channels, 24-bit depth or PVRTC.
constexpr format_run runs[] = {
   {VK_FORMAT_R4G4_UNORM_PACK8, 1, 3, "yx01"},
   {VK_FORMAT_R4G4B4A4_UNORM_PACK16, 1, 6, "wzyx"},
   {VK_FORMAT_B4G4R4A4_UNORM_PACK16, 1, 6, "yzwx"},
   {VK_FORMAT_A4R4G4B4_UNORM_PACK16, 1, 6, "zyxw"},
   {VK_FORMAT_A4B4G4R4_UNORM_PACK16, 1, 6, "xyzw"},
   {VK_FORMAT_R5G6B5_UNORM_PACK16, 1, 8, "zyx1"},
   {VK_FORMAT_B5G6R5_UNORM_PACK16, 1, 8, "xyz1"},
   {VK_FORMAT_A1R5G5B5_UNORM_PACK16, 1, 10, "zyxw"},
   {format_a1b5g5r5, 1, 10, "xyzw"},
   {VK_FORMAT_R5G5B5A1_UNORM_PACK16, 1, 12, "wzyx"},
   {VK_FORMAT_B5G5R5A1_UNORM_PACK16, 1, 12, "yzwx"},
   {VK_FORMAT_R8_UNORM, 7, 14, "x001"},
   {format_a8, 1, 21, "000x"},
   {VK_FORMAT_R8G8_UNORM, 7, 24, "xy01"},
   {VK_FORMAT_R8G8B8A8_UNORM, 7, 32, "xyzw"},
   {VK_FORMAT_B8G8R8A8_UNORM, 7, 32, "zyxw"},
   {VK_FORMAT_A8B8G8R8_UNORM_PACK32, 7, 32, "xyzw"},
   {VK_FORMAT_B10G11R11_UFLOAT_PACK32, 1, 41, "xyz1"},
   {VK_FORMAT_A2R10G10B10_UNORM_PACK32, 6, 42, "zyxw"},
   {VK_FORMAT_A2B10G10R10_UNORM_PACK32, 6, 42, "xyzw"},
   {VK_FORMAT_R16_UNORM, 7, 50, "x001"},
   {VK_FORMAT_R16G16_UNORM, 7, 58, "xy01"},
   {VK_FORMAT_R16G16B16A16_UNORM, 7, 65, "xyzw"},
   {VK_FORMAT_R32_UINT, 3, 72, "x001"},
   {VK_FORMAT_R32G32_UINT, 3, 75, "xy01"},
   {VK_FORMAT_R32G32B32_UINT, 3, 78, "xyz1"},
   {VK_FORMAT_R32G32B32A32_UINT, 3, 81, "xyzw"},
   {VK_FORMAT_E5B9G9R9_UFLOAT_PACK32, 1, 86, "xyz1"},

   {VK_FORMAT_S8_UINT, 1, 18, "x001"},
   {VK_FORMAT_D16_UNORM, 1, 50, "x001"},
   {VK_FORMAT_D32_SFLOAT, 1, 74, "x001"},
   {VK_FORMAT_D16_UNORM_S8_UINT, 1, 84, "x001"},
   {VK_FORMAT_D32_SFLOAT_S8_UINT, 1, 85, "x001"},

   {VK_FORMAT_BC1_RGB_UNORM_BLOCK, 2, 87, "xyz1"},
   {VK_FORMAT_BC1_RGBA_UNORM_BLOCK, 6, 87, "xyzw"},
   {VK_FORMAT_BC4_UNORM_BLOCK, 2, 93, "x001"},
   {VK_FORMAT_BC5_UNORM_BLOCK, 2, 95, "xy01"},
   {VK_FORMAT_BC6H_UFLOAT_BLOCK, 2, 97, "xyz1"},
   {VK_FORMAT_BC7_UNORM_BLOCK, 2, 99, "xyzw"},
   {VK_FORMAT_ETC2_R8G8B8_UNORM_BLOCK, 2, 101, "xyz1"},
   {VK_FORMAT_ETC2_R8G8B8A1_UNORM_BLOCK, 4, 103, "xyzw"},
   {VK_FORMAT_EAC_R11_UNORM_BLOCK, 2, 107, "x001"},
   {VK_FORMAT_EAC_R11G11_UNORM_BLOCK, 2, 109, "xy01"},
   {VK_FORMAT_ASTC_4x4_UNORM_BLOCK, 28, 111, "xyzw"},
   {VK_FORMAT_ASTC_4x4_SFLOAT_BLOCK, 14, 139, "xyzw"},

   {VK_FORMAT_B8G8R8G8_422_UNORM, 1, 158, "xyz1"},                        // UYVY
   {VK_FORMAT_G8B8G8R8_422_UNORM, 1, 160, "xyz1"},                        // YUY2
   {VK_FORMAT_G8_B8_R8_3PLANE_420_UNORM, 1, 162, "xyz1"},                 // YV12
   {VK_FORMAT_G8_B8R8_2PLANE_420_UNORM, 1, 164, "xyz1"},                  // NV12
   {VK_FORMAT_G16_B16R16_2PLANE_420_UNORM, 1, 166, "xyz1"},               // P016
   {VK_FORMAT_G10X6_B10X6R10X6_2PLANE_420_UNORM_3PACK16, 1, 167, "xyz1"}, // P010
   {VK_FORMAT_G10X6_B10X6R10X6_2PLANE_422_UNORM_3PACK16, 1, 168, "xyz1"}, // P210
   {VK_FORMAT_G8_B8R8_2PLANE_422_UNORM, 1, 177, "xyz1"},                  // P208
   {VK_FORMAT_G12X4_B12X4R12X4_2PLANE_420_UNORM_3PACK16, 1, 182, "xyz1"}, // P012
   {VK_FORMAT_G12X4_B12X4R12X4_2PLANE_422_UNORM_3PACK16, 1, 183, "xyz1"}, // P212
   {VK_FORMAT_G12X4_B12X4R12X4_2PLANE_444_UNORM_3PACK16, 1, 184, "xyz1"}, // P412
   {VK_FORMAT_G16B16G16R16_422_UNORM, 1, 186, "xyz1"},                    // Y216
   {VK_FORMAT_G12X4B12X4G12X4R12X4_422_UNORM_4PACK16, 1, 186, "xyz1"},
   {VK_FORMAT_G10X6B10X6G10X6R10X6_422_UNORM_4PACK16, 1, 187, "xyz1"}, // Y210
   {VK_FORMAT_R10X6_UNORM_PACK16, 1, 173, "x001"},
   {VK_FORMAT_R10X6G10X6_UNORM_2PACK16, 1, 175, "xy01"},
   {VK_FORMAT_R12X4_UNORM_PACK16, 1, 178, "x001"},
   {VK_FORMAT_R12X4G12X4_UNORM_2PACK16, 1, 180, "xy01"},
   {VK_FORMAT_R10X6G10X6B10X6A10X6_UNORM_4PACK16, 1, 65, "xyzw"},
   {VK_FORMAT_R12X4G12X4B12X4A12X4_UNORM_4PACK16, 1, 65, "xyzw"},
};

} // namespace

uint32_t
drvtrace_vk_rmv_format(VkFormat format)
{
   constexpr std::string_view swizzles = "01xyzw";
   for (const format_run &run : runs) {
      const uint32_t index = uint32_t(format) - run.first;
      if (index >= run.count)
         continue;
      uint32_t result = run.rmv_first + index;
      for (int channel = 3; channel >= 0; channel--)
         result = result << 3 | swizzles.find(run.swizzle[channel]);
      return result;
   }
   return 0;
}
