add_library(tensordyno_models STATIC
    alexnet.cpp catalog.cpp darknet.cpp enhancement.cpp inception.cpp language.cpp lstm.cpp microbenchmarks.cpp
    mobilenet.cpp operator_cases.cpp pixel_rnn.cpp resnet.cpp resnet_v2.cpp segmentation.cpp spade.cpp ssd.cpp
    tasks.cpp transformer.cpp vgg.cpp zoo.cpp)
target_link_libraries(tensordyno_models PUBLIC tensordyno_formats)
