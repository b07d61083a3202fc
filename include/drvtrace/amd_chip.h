/* What a thread trace needs to know about an AMD GPU. amdgpu.h fills this in from the kernel; a
 * Mesa driver can instead copy the fields of its radeon_info, whose names these follow.
 */
#ifndef DRVTRACE_AMD_CHIP_H
#define DRVTRACE_AMD_CHIP_H

#include "drvtrace/base.h"

#define DRVTRACE_AMD_MAX_SE 32
#define DRVTRACE_AMD_MAX_SA_PER_SE 2

/* Ten times the major version, plus the minor. */
enum drvtrace_gfx_level {
   DRVTRACE_GFX6 = 60, /* these two cannot be traced */
   DRVTRACE_GFX7 = 70,
   DRVTRACE_GFX8 = 80,
   DRVTRACE_GFX9 = 90,
   DRVTRACE_GFX10 = 100,
   DRVTRACE_GFX10_3 = 103,
   DRVTRACE_GFX11 = 110,
   DRVTRACE_GFX11_5 = 115,
   DRVTRACE_GFX12 = 120,
};

struct drvtrace_amd_chip {
   /* These shape the packets. An engine whose first array has no compute units is fused off. */
   uint32_t gfx_level; /* a drvtrace_gfx_level */
   uint32_t max_se;
   uint16_t cu_mask[DRVTRACE_AMD_MAX_SE][DRVTRACE_AMD_MAX_SA_PER_SE];
   bool has_sqtt_rb_harvest_bug;
   bool has_sqtt_auto_flush_mode_bug;

   /* The device's folder in sysfs, whose power level says whether tracing could hang the GPU. Empty
    * if unknown. */
   char sysfs_path[64];

   /* The rest only describes the chip to the viewer. */
   char name[32];
   uint32_t pci_id;
   uint32_t pci_rev_id;
   uint32_t pci_location;      /* bus << 16 | device << 8 | function */
   uint32_t gfx_stepping;      /* the 1 of gfx1031 */
   uint32_t clock_crystal_khz; /* the rate of the GPU's timestamps */
   uint32_t max_gpu_freq_mhz;
   uint32_t memory_freq_mhz;
   uint32_t max_waves_per_simd;    /* 0 means the generation's usual number */
   uint32_t wave64_vgprs_per_simd; /* likewise */
   bool has_dedicated_vram;
   uint32_t vram_type;        /* the kernel's AMDGPU_VRAM_TYPE_ */
   uint32_t memory_bus_width; /* in bits */
   /* In bytes. */
   uint64_t vram_size;
   uint32_t tcp_cache_size;
   uint32_t gl1_cache_size;
   uint32_t l2_cache_size;
   uint32_t l3_cache_size;
   uint32_t sqc_inst_cache_size;
   uint32_t sqc_scalar_cache_size;
};

#endif
