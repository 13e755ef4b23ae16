// VGG configuration D (Simonyan and Zisserman, 2014).
#include "engine/models/families.h"

namespace tensordyno {

Value vgg16(Net& net, Value x) {
    x = net.layers(x, "3x3:64 3x3:64 max2/2v");
    x = net.layers(x, "3x3:128 3x3:128 max2/2v");
    x = net.layers(x, "3x3:256 3x3:256 3x3:256 max2/2v");
    x = net.layers(x, "3x3:512 3x3:512 3x3:512 max2/2v");
    x = net.layers(x, "3x3:512 3x3:512 3x3:512 max2/2v");
    constexpr Index plainClasses = 1000;
    return net.classifier(net.layers(x, "fc:4096 drop:0.5 fc:4096 drop:0.5"),
                          net.variant() == Variant::aiBenchmark ? plainClasses : imageNetClasses);
}

}  // namespace tensordyno
