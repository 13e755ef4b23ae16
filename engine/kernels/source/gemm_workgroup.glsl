// The matrix product on matrices that belong to a whole block, which only Vulkan on NVIDIA's cards has. The driver
// stages and pipelines the loads, which must then be slices of tensors. So a tile of pixels is a box, of BOX_IMAGES x
// BOX_Y x BOX_X, unless the window is a single pixel and the source a plain matrix, which is FLAT.

#define ZEROS_OUTSIDE gl_CooperativeMatrixClampModeConstantNV
#if RAGGED
#define EDGES ZEROS_OUTSIDE
#else
#define EDGES gl_CooperativeMatrixClampModeUndefinedNV
#endif

// Pitches come as packs, which shows the compiler that rows are aligned.
#define SLICE(rows, packs, row, height, column, width) \
    sliceTensorLayoutNV(setTensorLayoutDimensionNV(createTensorLayoutNV(2, EDGES), rows, (packs) * PACK), row, height, column, width)
#define TRANSPOSED createTensorViewNV(2, false, 1, 0)
#define CHANNELS_FIRST createTensorViewNV(4, false, 3, 0, 1, 2)

#if !FLAT

struct Box { uint image, y, x; };

FN Box boxAt(Args p, uint index) {
    uint line = divide(index, p.boxesX), image = divide(line, p.boxesY);
    return Box(image * BOX_IMAGES, (line - image * p.boxesY.value) * BOX_Y, (index - line * p.boxesX.value) * BOX_X);
}

// Of every `stride`th pixel of each line and column.
#define BOX_SLICE(height, width, packs, stride, box, channel, channels) \
    sliceTensorLayoutNV( \
        setTensorLayoutStrideNV( \
            setTensorLayoutDimensionNV(createTensorLayoutNV(4, ZEROS_OUTSIDE), p.images, (height) / stride, (width) / stride, (packs) * PACK), \
            (height) * (width) * (packs) * PACK, stride * (width) * (packs) * PACK, stride * (packs) * PACK, 1u), \
        box.image, BOX_IMAGES, box.y, BOX_Y, box.x, BOX_X, channel, channels)

// What a box reads through one tap: a box of one phase of the stride, which starts at `firstPack`.
struct Reach { Box box; uint firstPack, filterTap; };

FN Reach reachOf(Args p, Box box, uint tap) {
    uint tapY = divide(tap, p.tapsX), tapX = tap - tapY * p.tapsX.value;
    uint down = p.sourceStartY + tapY * p.tapStepY, across = p.sourceStartX + tapX * p.tapStepX;
    box.y += uint(int(down) >> (STRIDE - 1u));
    box.x += uint(int(across) >> (STRIDE - 1u));
    return Reach(box, (down % STRIDE * p.sourceSizeX + across % STRIDE) * p.sourcePacks.value, filterTap(p, tapY, tapX));
}

#define SOURCE_SLICE(reach, channel, channels) \
    BOX_SLICE(p.sourceSizeY, p.sourceSizeX, p.sourcePacks.value, STRIDE, reach.box, channel, channels)

#endif

// A block's tile. The source's channels come in `chunks`: of the depth, or for a weight gradient of the columns.
struct Tile { uint row, column, part; };

#if WEIGHT_GRADIENT

FN void loadTiles(Args p, Tile tile, uint step, INOUT(TileA) a, INOUT(TileB) b) {
#if FLAT
    LOAD_TILE_AS(a, p.first, 0u, SLICE(p.depth, p.gradientPacks, step * TILE_K, TILE_K, tile.row * TILE_M, TILE_M), TRANSPOSED);
    LOAD_TILE(b, p.second, 0u, SLICE(p.depth, p.sourcePacks.value, step * TILE_K, TILE_K, tile.column * TILE_N, TILE_N));
#else
    Box box = boxAt(p, step);
    uint tap = divide(tile.column, p.chunks);
    Reach reach = reachOf(p, box, tap);
    LOAD_TILE_AS(a, p.first, 0u, BOX_SLICE(p.rowsY.value, p.rowsX.value, p.gradientPacks, 1u, box, tile.row * TILE_M, TILE_M), CHANNELS_FIRST);
    LOAD_TILE(b, p.second, reach.firstPack, SOURCE_SLICE(reach, (tile.column - tap * p.chunks.value) * TILE_N, TILE_N));
#endif
}

FN uint rowOf(Args p, Tile tile, uint row) { return tile.row * TILE_M + row; }

FN uint columnOf(Args p, Tile tile, uint column) {
    uint tap = divide(tile.column, p.chunks), channel = (tile.column - tap * p.chunks.value) * TILE_N + column;
    return channel < p.sourcePacks.value * PACK ? tap * p.sourcePacks.value * PACK + channel : p.columns;
}

#else

// Past the source's channels, its zeros cancel whatever is read of the filters.
FN void loadTiles(Args p, Tile tile, uint step, INOUT(TileA) a, INOUT(TileB) b) {
#if FLAT
    uint tap = 0u, channel = step * TILE_K;
    LOAD_TILE(a, p.first, 0u, SLICE(p.rows, p.sourcePacks.value, tile.row * TILE_M, TILE_M, channel, TILE_K));
#else
    uint own = divide(step, p.chunks), channel = (step - own * p.chunks.value) * TILE_K;
    Reach reach = reachOf(p, boxAt(p, tile.row), own);
    uint tap = reach.filterTap;
    LOAD_TILE(a, p.first, reach.firstPack, SOURCE_SLICE(reach, channel, TILE_K));
#endif
    uint packs = BACKWARD != 0 ? p.columns / PACK : p.sourcePacks.value, taps = p.windowY * p.windowX;
#if BACKWARD
    LOAD_TILE(b, p.second, 0u, SLICE(p.filters, taps * packs, channel, TILE_K, tap * packs * PACK + tile.column * TILE_N, TILE_N));
#else
    LOAD_TILE_AS(b, p.second, 0u, SLICE(p.filters, taps * packs, tile.column * TILE_N, TILE_N, tap * packs * PACK + channel, TILE_K), TRANSPOSED);
#endif
}

FN uint rowOf(Args p, Tile tile, uint row) {
#if FLAT
    return tile.row * TILE_M + row;
#else
    Box box = boxAt(p, tile.row);
    uint image = box.image + row / (BOX_Y * BOX_X), y = box.y + row / BOX_X % BOX_Y, x = box.x + row % BOX_X;
    return y < p.rowsY.value && x < p.rowsX.value ? (image * p.rowsY.value + y) * p.rowsX.value + x : p.rows;
#endif
}

FN uint columnOf(Args p, Tile tile, uint column) { return tile.column * TILE_N + column; }

#endif

// Sums reach the epilogue through shared memory, a strip of rows at a time.
#define ROW_QUADS (TILE_N / 4u)
#define STRIP_PITCH (TILE_N + 8u)
SHARED float strip[STRIP_ROWS * STRIP_PITCH];

FN float stashSum(const in uint row, const in uint column, const in float sum, const in uint turn) {
    if (row / STRIP_ROWS == turn) strip[row % STRIP_ROWS * STRIP_PITCH + column] = sum;
    return sum;
}

FN void deliverStrip(Args p, Tile tile, uint turn) {
    NO_UNROLL for (uint first = 0u; first < STRIP_ROWS * ROW_QUADS; first += QUADS * THREADS) {
        Parcel parcel;
        EACH_QUAD {
            uint row = (first + e * THREADS + THREAD) / ROW_QUADS, column = THREAD % ROW_QUADS * 4u;
            UNROLL for (uint i = 0u; i < 4u; ++i) parcel.value[e][i] = strip[row * STRIP_PITCH + column + i];
            parcel.row[e] = rowOf(p, tile, turn * STRIP_ROWS + row);
            parcel.column[e] = columnOf(p, tile, column);
        }
        deliver(p, Work(0u, 0u, tile.part, 0u, 0u, 0u), parcel);
    }
}

KERNEL(Args, p) {
    uint stripe = divide(BLOCK, p.columnTiles), part = divide(stripe, p.rowTiles);
    Tile tile = Tile(stripe - part * p.rowTiles.value, BLOCK - stripe * p.columnTiles.value, part);
    Sums sums = zeroSums();
    uint end = min((part + 1u) * p.stepsPerPart, p.steps);
    for (uint step = part * p.stepsPerPart; step < end; ++step) {
        TileA a;
        TileB b;
        loadTiles(p, tile, step, a, b);
        sums = addTileProduct(a, b, sums);
    }
    NO_UNROLL for (uint turn = 0u; turn < TILE_M / STRIP_ROWS; ++turn) {
        VISIT_SUMS(sums, stashSum, turn);
        barrier();
        deliverStrip(p, tile, turn);
        barrier();
    }
}
