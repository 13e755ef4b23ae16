
#pragma once

#include "engine/models/tasks.h"

namespace tensordyno {

// From normalised images to logits.
Value alexNet(Net& net, Value x);
Value vgg16(Net& net, Value x);
Value resNet50(Net& net, Value x);
Value resNet50Version15(Net& net, Value x);
Value resNet152(Net& net, Value x);
Value resNetProbe(Net& net, Value x);
Value resNetV2With50Layers(Net& net, Value x);
Value resNetV2With152Layers(Net& net, Value x);
Value resNet32Cifar(Net& net, Value x);
Value inceptionV3(Net& net, Value x);
Value inceptionV4(Net& net, Value x);
Value inceptionResNetV2(Net& net, Value x);
Value mobileNetV2(Net& net, Value x);
Value darknet19(Net& net, Value x);
Value visionTransformer(Net& net, Value x);

// From pixels to a picture.
Value srcnn(Net& net, Value x);
Value vgg19SuperResolution(Net& net, Value x);
Value srgan(Net& net, Value x);
Value dped(Net& net, Value x);
Value uNet(Net& net, Value x);
Value spade(Net& net, Value x);
Value icNet(Net& net, Value x);
Value pspNet(Net& net, Value x);
Value deepLab(Net& net, Value x);
Value pixelRnn(Net& net, Value x);

// Whole tasks.
Value ssd300(Net& net, const Batch& batch);
Value lstmSentiment(Net& net, const Batch& batch);
Value gnmt(Net& net, const Batch& batch);
Value openNmt(Net& net, const Batch& batch);
Value bertBase(Net& net, const Batch& batch);
Value gpt2(Net& net, const Batch& batch);
Value stableDiffusion(Net& net, const Batch& batch);
Value sdxlUNet(Net& net, const Batch& batch);
Value whisperBase(Net& net, const Batch& batch);
Value whisperSmall(Net& net, const Batch& batch);

}  // namespace tensordyno
