// Matrices that a whole block holds, apart from their kernel so that the tests can put an emulation in their place.

#define TileA coopmat<Factor, gl_ScopeWorkgroup, TILE_M, TILE_K, gl_MatrixUseA>
#define TileB coopmat<Factor, gl_ScopeWorkgroup, TILE_K, TILE_N, gl_MatrixUseB>
#define Sums coopmat<float, gl_ScopeWorkgroup, TILE_M, TILE_N, gl_MatrixUseAccumulator>
#define zeroSums() Sums(0.0f)
#define addTileProduct coopMatMulAdd
#define LOAD_TILE(m, tensor, firstPack, slice) coopMatLoadTensorNV(m, tensor.at, firstPack, slice)
#define LOAD_TILE_AS(m, tensor, firstPack, slice, view) coopMatLoadTensorNV(m, tensor.at, firstPack, slice, view)
#define VISIT_SUMS(sums, visit, argument) coopMatPerElementNV(sums, sums, visit, argument)
