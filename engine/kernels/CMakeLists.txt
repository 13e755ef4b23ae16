add_library(tensordyno_kernels STATIC
    attention.cpp attention_split.cpp batch.cpp
    common_epilogue.cpp compounds.cpp contractions.cpp decoded_linear.cpp formula_source.cpp implicit_gemms.cpp
    kernel_builder.cpp language.cpp linear.cpp portable.cpp reductions.cpp rows.cpp tilings.cpp utility_kernels.cpp
    winograd.cpp workgroup_products.cpp)
target_link_libraries(tensordyno_kernels PUBLIC tensordyno_compile)

file(GLOB texts CONFIGURE_DEPENDS source/*)
tensordyno_embed(tensordyno_kernels kernelTexts engine/kernels/portable.h ${texts})
