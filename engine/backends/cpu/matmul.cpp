// Groups of plain matrix products. A thread packs one panel of the second factor at a time.
#include <omp.h>

#include <algorithm>

#include "engine/backends/cpu/epilogue.h"
#include "engine/backends/cpu/strided_product.h"

namespace tensordyno::cpu {
namespace {

Index panelFloats(const Step& step) { return step.matmulSizes().depth * simd().tileColumns; }

class Products {
public:
    explicit Products(const Bound& bound)
        : sizes_(bound.step->matmulSizes()),
          transposed_(bound.step->attributes.transposed),
          first_(bound.inputs[0].floats()),
          second_(bound.inputs[1].floats()),
          width_(simd().tileColumns),
          panelsPerGroup_(divideUp(sizes_.columns, width_)) {}

    Index panels() const { return sizes_.groups * panelsPerGroup_; }

    void multiply(Index panel, float* packed, const Finish& finish) const {
        const Index group = panel / panelsPerGroup_;
        const Index column = panel % panelsPerGroup_ * width_;
        const Index columns = std::min(width_, sizes_.columns - column);
        const float* factor = second_ + group * sizes_.depth * sizes_.columns;
        if (transposed_ == Transposed::second) {
            simd().packColumns({factor + column * sizes_.depth, columns, sizes_.depth, sizes_.depth}, packed);
        } else {
            simd().packRows({factor + column, sizes_.depth, columns, sizes_.columns}, packed);
        }

        const bool isTransposed = transposed_ == Transposed::first;
        const float* matrix = first_ + group * sizes_.rows * sizes_.depth;
        const Factor rows{matrix, sizes_.rows, sizes_.depth, isTransposed ? 1 : sizes_.depth,
                          isTransposed ? sizes_.rows : 1};
        multiplyRows(rows, packed, {column, column + columns}, shifted(finish, group * sizes_.rows * sizes_.columns, 0),
                     sizes_.columns);
    }

private:
    MatmulSizes sizes_;
    Transposed transposed_;
    const float* first_;
    const float* second_;
    Index width_;
    Index panelsPerGroup_;
};

}  // namespace

Candidate ownMatmul(const Step& step) {
    return {.name = tileKernelName(), .workspaceBytes = panelFloats(step) * threadCount() * floatBytes};
}

Task bindMatmul(const Bound& bound) {
    return withEpilogue(bound, [&](const Finish& finish) -> Task {
        return [finish, products = Products(bound), workspace = reinterpret_cast<float*>(bound.workspace),
                stride = panelFloats(*bound.step)] {
#pragma omp parallel for
            for (Index panel = 0; panel < products.panels(); ++panel)
                products.multiply(panel, workspace + stride * omp_get_thread_num(), finish);
        };
    });
}

}  // namespace tensordyno::cpu
