add_library(tensordyno_models STATIC
    alexnet.cpp attention_cases.cpp catalog.cpp darknet.cpp decoder.cpp diffusion.cpp diffusion_networks.cpp
    enhancement.cpp gpt2.cpp inception.cpp language.cpp language_cases.cpp lstm.cpp microbenchmarks.cpp mobilenet.cpp
    named_layers.cpp operator_cases.cpp pixel_rnn.cpp resnet.cpp resnet_v2.cpp seeded_weights.cpp segmentation.cpp
    spade.cpp ssd.cpp tasks.cpp transformer.cpp vgg.cpp whisper.cpp zoo.cpp)
target_link_libraries(tensordyno_models PUBLIC tensordyno_formats)
