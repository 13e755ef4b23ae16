find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED)
find_library(NETTLE_LIBRARY nettle REQUIRED)

add_library(tensordyno_formats STATIC
    default_loss.cpp dump_folder.cpp files.cpp model_file.cpp model_names.cpp npy.cpp
    darknet/cfg.cpp darknet/network.cpp
    darknet/activations.cpp darknet/heads.cpp darknet/joins.cpp darknet/layers.cpp darknet/maps.cpp darknet/weighted.cpp
    gguf/file.cpp gguf/reading.cpp gguf/writing.cpp
    onnx/arithmetic.cpp onnx/array.cpp onnx/batch_axis.cpp onnx/call.cpp onnx/control_flow.cpp onnx/conversion.cpp
    onnx/file.cpp onnx/folding.cpp onnx/inputs.cpp onnx/masks.cpp onnx/ordering.cpp onnx/proto.cpp onnx/reading.cpp
    onnx/rewriting.cpp onnx/selecting.cpp onnx/storage.cpp onnx/wire.cpp
    onnx/level_products.cpp onnx/levels.cpp onnx/quantisation.cpp
    onnx/operators/blocks.cpp onnx/operators/decoders.cpp onnx/operators/quantised.cpp
    onnx/axes.cpp onnx/functions.cpp onnx/preparation.cpp onnx/settings.cpp onnx/support.cpp
    onnx/export/builder.cpp onnx/export/export.cpp onnx/export/file.cpp onnx/export/forward_pass.cpp
    onnx/export/layers.cpp onnx/export/views.cpp
    onnx/operators/convolutions.cpp onnx/operators/indexing.cpp onnx/operators/norms.cpp onnx/operators/pointwise.cpp
    onnx/operators/products.cpp onnx/operators/recurrent.cpp onnx/operators/reductions.cpp onnx/operators/resizing.cpp
    onnx/operators/fused.cpp onnx/operators/shapes.cpp onnx/operators/sliding.cpp)
target_link_libraries(tensordyno_formats PUBLIC tensordyno_graph PRIVATE tensordyno_system onnx_proto ${NETTLE_LIBRARY})
