find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED)

add_library(tensordyno_formats STATIC
    npy.cpp onnx_builder.cpp onnx_export.cpp onnx_file.cpp onnx_forward_pass.cpp onnx_layers.cpp onnx_views.cpp)
target_link_libraries(tensordyno_formats PUBLIC tensordyno_graph PRIVATE onnx_proto)
