add_library(tensordyno_zoo STATIC
    alexnet.cpp catalog.cpp darknet.cpp enhancement.cpp exercises.cpp inception.cpp language.cpp lstm.cpp mobilenet.cpp
    net.cpp operator_cases.cpp pixel_rnn.cpp resnet.cpp resnet_v2.cpp segmentation.cpp spade.cpp ssd.cpp tasks.cpp
    transformer.cpp vgg.cpp zoo.cpp)
target_link_libraries(tensordyno_zoo PUBLIC tensordyno_graph)

add_subdirectory(formats)
add_subdirectory(imports)
target_link_libraries(tensordyno_zoo PRIVATE tensordyno_imports)
