// Darknet-19 (Redmon and Farhadi, 2016) with two classes, as users have trained it to test a GPU.
#include "engine/models/families.h"

namespace tensordyno {

Value darknet19(Net& net, Value x) {
    net.setStyle(NormStyle{.epsilon = 1e-5, .decay = 0.99}, Activation::leaky);
    x = net.layers(x, "3x3:32 max2/2 3x3:64 max2/2");
    x = net.layers(x, "3x3:128 1x1:64 3x3:128 max2/2");
    x = net.layers(x, "3x3:256 1x1:128 3x3:256 max2/2");
    x = net.layers(x, "3x3:512 1x1:256 3x3:512 1x1:256 3x3:512 max2/2");
    x = net.layers(x, "3x3:1024 1x1:512 3x3:1024 1x1:512 3x3:1024");
    return net.layers(net.classifier(x, 2, "1x1"), "mean");
}

}  // namespace tensordyno
