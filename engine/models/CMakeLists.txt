add_library(tensordyno_models STATIC
    alexnet.cpp catalog.cpp darknet.cpp decoder.cpp enhancement.cpp inception.cpp language.cpp language_cases.cpp
    lstm.cpp microbenchmarks.cpp mobilenet.cpp operator_cases.cpp pixel_rnn.cpp resnet.cpp resnet_v2.cpp
    seeded_weights.cpp segmentation.cpp spade.cpp ssd.cpp tasks.cpp transformer.cpp vgg.cpp zoo.cpp)
target_link_libraries(tensordyno_models PUBLIC tensordyno_formats)
