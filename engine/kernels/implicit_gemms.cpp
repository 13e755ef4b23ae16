#include "engine/kernels/generators.h"

namespace tensordyno::kernels {
namespace {

void addAxis(KernelBuilder& kernel, const ImplicitGemmAxis& axis, const std::string& name) {
    kernel.addNumber("sourceSize" + name, axis.sourceSize);
    kernel.addNumber("sourceStart" + name, axis.sourceStart);
    kernel.addNumber("sourceStep" + name, axis.sourceStep);
    kernel.addNumber("tapStep" + name, axis.tapStep);
    kernel.addNumber("targetSize" + name, axis.targetSize);
    kernel.addNumber("first" + name, axis.first);
    kernel.addNumber("step" + name, axis.step);
    kernel.addNumber("firstTap" + name, axis.firstTap);
}

/// Returns how many lines a thread computes. Small windows are few, so each can have a kernel of its own.
Index addWindow(KernelBuilder& kernel, const Window& window) {
    const bool isSmall = window.taps() <= mostUnrolledTaps && window.strideY <= 2;
    const bool sharesMuch = window.strideY == 1 || isDataGradient(*kernel.site().step.mainOp);
    const Index lines = !isSmall ? 1 : sharesMuch ? 4 : 2;
    kernel.define("LINES", lines);
    kernel.addNumber("padY", window.padTop);
    kernel.addNumber("padX", window.padLeft);
    for (const auto& [macro, argument, value] :
         {std::tuple("WINDOW_Y", "windowY", window.height), std::tuple("WINDOW_X", "windowX", window.width),
          std::tuple("STRIDE_Y", "strideY", window.strideY), std::tuple("STRIDE_X", "strideX", window.strideX)}) {
        if (isSmall) {
            kernel.define(macro, value);
        } else {
            kernel.addNumber(argument, value);
        }
    }
    return lines;
}

}  // namespace

void addImplicitGemm(KernelBuilder& kernel, const ImplicitGemm& gemm, const Window& window, bool isBackward) {
    kernel.setFlag("BACKWARD", isBackward);
    kernel.addDivisor("rowsY", gemm.y.rows);
    kernel.addDivisor("rowsX", gemm.x.rows);
    kernel.addDivisor("tapsX", gemm.x.taps);
    kernel.addNumber("windowY", window.height);
    kernel.addNumber("windowX", window.width);
    addAxis(kernel, gemm.y, "Y");
    addAxis(kernel, gemm.x, "X");
    kernel.include("implicit_gemm.kernel");
}

Dispatch planResize(const Site& site) {
    const Step& step = site.step;
    const Resize resize(step.geometry(), step.attributes.resampling, isDataGradient(*step.mainOp));
    KernelBuilder kernel(site, site.threads());
    kernel.setFlag("BACKWARD", resize.isBackward);
    kernel.setFlag("BLENDS", resize.x.blends);
    kernel.addInput("first", 0);
    kernel.addNumber("places", site.places());
    kernel.addDivisor("height", step.epilogue.shape[1]);
    kernel.addDivisor("width", step.epilogue.shape[2]);
    for (const auto& [axis, name] : {std::pair(resize.y, std::string("Y")), std::pair(resize.x, std::string("X"))}) {
        kernel.addNumber("in" + name, axis.in);
        kernel.addNumber("out" + name, axis.out);
        kernel.addNumber("shift" + name, axis.shift);
        kernel.addDivisor("numerator" + name, axis.numerator);
        kernel.addDivisor("denominator" + name, axis.denominator);
    }
    addFinish(kernel);
    kernel.include("resize.kernel");
    return kernel.build(divideUp(site.places(), site.threads()));
}

Dispatch planWindow(const Site& site) {
    const Op op = *site.step.mainOp;
    const Window& window = site.step.attributes.window;
    const Shape& source = site.step.inputs[0].layout.shape;
    const Shape& target = site.step.epilogue.shape;
    KernelBuilder kernel(site, site.threads());
    kernel.setFlag("WINDOW", true);
    kernel.setFlag("BACKWARD", isDataGradient(op));
    kernel.setFlag("DEPTHWISE", op == Op::depthwise || op == Op::depthwiseDataGradient);
    kernel.setFlag("MAXIMUM", op == Op::maxPool || op == Op::maxPoolGradient);
    kernel.addInput("first", 0);
    kernel.addInput("second", site.step.mainInputs - 1);
    const Index lines = addWindow(kernel, window);
    const Index strips = divideUp(target[1] + (isDataGradient(op) ? window.padTop : 0), lines);
    kernel.addNumber("images", target[0]);
    kernel.addNumber("sourceSizeY", source[1]);
    kernel.addNumber("sourceSizeX", source[2]);
    kernel.addNumber("targetSizeY", target[1]);
    kernel.addDivisor("targetSizeX", target[2]);
    kernel.addDivisor("strips", strips);
    addFinish(kernel);
    kernel.include("window.kernel");
    return kernel.build(divideUp(target[0] * strips * target[2] * site.quads(), site.threads()));
}

}  // namespace tensordyno::kernels
