/* Hardware settings that a job selects, in the order of the choices of --turbo and --memory. */
#pragma once

enum turbo_mode { TURBO_OFF, TURBO_ON, TURBO_KEEP };
enum memory_type { MEMORY_WRITE_BACK, MEMORY_WRITE_COMBINING, MEMORY_UNCACHED };
