#include "engine/kernels/generators.h"

namespace tensordyno::kernels {
namespace {

void addAxis(KernelBuilder& kernel, const SweepAxis& axis, const std::string& name) {
    kernel.addNumber("sourceSize" + name, axis.sourceSize);
    kernel.addNumber("sourceStart" + name, axis.sourceStart);
    kernel.addNumber("sourceStep" + name, axis.sourceStep);
    kernel.addNumber("tapStep" + name, axis.tapStep);
    kernel.addNumber("targetSize" + name, axis.targetSize);
    kernel.addNumber("first" + name, axis.first);
    kernel.addNumber("step" + name, axis.step);
    kernel.addNumber("firstTap" + name, axis.firstTap);
}

}  // namespace

void addSweep(KernelBuilder& kernel, const Sweep& sweep, const Window& window, bool isBackward) {
    kernel.setFlag("BACKWARD", isBackward);
    kernel.addDivisor("rowsY", sweep.y.rows);
    kernel.addDivisor("rowsX", sweep.x.rows);
    kernel.addDivisor("tapsX", sweep.x.taps);
    kernel.addNumber("windowY", window.height);
    kernel.addNumber("windowX", window.width);
    addAxis(kernel, sweep.y, "Y");
    addAxis(kernel, sweep.x, "X");
    kernel.include("sweep.kernel");
}

Dispatch planResize(const Site& site) {
    const Step& step = site.step;
    const Resize resize(step.geometry(), step.attributes.resampling, isDataGradient(*step.head));
    KernelBuilder kernel(site, site.threads());
    kernel.setFlag("BACKWARD", resize.isBackward);
    kernel.setFlag("BLENDS", resize.x.blends);
    kernel.addInput("first", 0);
    kernel.addNumber("places", site.places());
    kernel.addDivisor("height", step.tail.shape[1]);
    kernel.addDivisor("width", step.tail.shape[2]);
    for (const auto& [axis, name] : {std::pair(resize.y, std::string("Y")), std::pair(resize.x, std::string("X"))}) {
        kernel.addNumber("in" + name, axis.in);
        kernel.addNumber("out" + name, axis.out);
        kernel.addDivisor("numerator" + name, axis.numerator);
        kernel.addDivisor("denominator" + name, axis.denominator);
    }
    addFinish(kernel);
    kernel.include("resize.kernel");
    return kernel.build(divideUp(site.places(), site.threads()));
}

std::vector<Dispatch> planWindow(const Site& site) {
    const Op op = *site.step.head;
    const Window& window = site.step.attributes.window;
    const std::vector<Sweep> sweeps = sweepsOf(op, site.step.geometry());
    std::vector<Dispatch> dispatches;
    for (const Sweep& sweep : sweeps) {
        KernelBuilder kernel(site, site.threads());
        kernel.setFlag("WINDOW", true);
        kernel.setFlag("DEPTHWISE", op == Op::depthwise || op == Op::depthwiseDataGradient);
        kernel.setFlag("MAXIMUM", op == Op::maxPool || op == Op::maxPoolGradient);
        kernel.addInput("first", 0);
        kernel.addInput("second", site.step.headInputs - 1);
        kernel.addNumber("rows", sweep.rows());
        kernel.addNumber("tapsY", sweep.y.taps);
        kernel.addNumber("padY", window.padTop);
        kernel.addNumber("padX", window.padLeft);
        addSweep(kernel, sweep, window, isDataGradient(op));
        addFinish(kernel);
        kernel.include("window.kernel");
        dispatches.push_back(kernel.build(divideUp(sweep.rows() * site.quads(), site.threads())));
        dispatches.back().shareOfTime /= static_cast<double>(sweeps.size());
    }
    return dispatches;
}

}  // namespace tensordyno::kernels
