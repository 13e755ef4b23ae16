// AlexNet as tf_cnn_benchmarks runs it: one tower, without local response normalisation.
#include "engine/models/families.h"

namespace tensordyno {

Value alexNet(Net& net, Value x) {
    x = net.layers(x, "11x11:64/4v max3/2v 5x5:192 max3/2v 3x3:384 3x3:384 3x3:256 max3/2v");
    return net.classifier(net.layers(x, "fc:4096 drop:0.5 fc:4096 drop:0.5"), imageNetClasses);
}

}  // namespace tensordyno
