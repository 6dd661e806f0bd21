/* One variant of the kernel, in the vector extensions of GCC and Clang.
 *
 * The includer defines NAME, TARGET, LANES and the register tile, which is TILE_VECTORS vectors of
 * rows by TILE_UNITS units of a layer. A "column" is one input or unit over a block of rows, and
 * takes COLUMN vectors.
 */
#define COLUMN (BLOCK / LANES)

#include "_kernel_math.h"
#include "_kernel_forward.h"
#include "_kernel_sums.h"
#include "_kernel_screen.h"
#include "_kernel_gradient.h"

#undef NAME
#undef TARGET
#undef LANES
#undef TILE_VECTORS
#undef TILE_UNITS
#undef AT_LEAST
#undef AT_MOST
#undef FMA
#undef EVERY_STRIP
