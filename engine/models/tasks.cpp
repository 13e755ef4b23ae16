#include "engine/models/tasks.h"

#include <utility>

namespace tensordyno {
namespace {

Fill pixelFill() { return {whitePixel / 2, pixelDeviation}; }
Shape imageShape(const Batch& batch) { return {batch.count, batch.size.height(), batch.size.width(), 3}; }

}  // namespace

Task classification(ImageNetwork network, Ending ending) {
    return [=](Net& net, const Batch& batch) {
        if (net.variant() != Variant::aiBenchmark) {
            const Value logits = network(net, net.input("images", imageShape(batch), {.deviation = 1}));
            return classifierLoss(net, net.output("logits", logits));
        }
        Value y = network(net, scalePixels(net, net.input("images", imageShape(batch), pixelFill()), -1));
        if (ending == Ending::softmax) y = net.layer("softmax", "softmax", [&] { return softmax(y); });
        net.output(ending == Ending::softmax ? "probabilities" : "logits", y);
        return squaredError(net, y, "labels", {.oneHot = true}, 1);
    };
}

Task pictureToPicture(ImageNetwork network) {
    return [=](Net& net, const Batch& batch) {
        const Value picture = net.output("picture", network(net, net.input("images", imageShape(batch), pixelFill())));
        return squaredError(net, picture, "target", pixelFill(), whitePixel);
    };
}

Value scalePixels(Net& net, Value pixels, double low) {
    return net.layer("scale", "scale", [&] {
        const Value scaled = pixels * static_cast<float>((1 - low) / whitePixel);  // as an exported file holds it
        return low == 0 ? scaled : scaled + low;
    });
}

void beginLoss(Net& net) { net.graph().scope = {.layer = "loss", .wide = true}; }

Value classifierLoss(Net& net, Value logits) {
    beginLoss(net);
    return softmaxCrossEntropy(logits, net.input("labels", logits.shape(), {.oneHot = true}));
}

Value squaredError(Net& net, Value output, const std::string& targetName, const Fill& target, double range) {
    beginLoss(net);
    const Value error = output - net.input(targetName, output.shape(), target);
    const Value sum = sumTo(error * error, {1});
    if (net.variant() == Variant::aiBenchmark) return sum;
    return sum * (1 / (range * range * static_cast<double>(elementsOf(output.shape()))));
}

Value oneHot(Value numbers, Shape shape) {
    const Index classes = std::exchange(shape.back(), 1);
    return equal(reshape(numbers, shape), channelNumbers(*numbers.graph, classes));
}

}  // namespace tensordyno
