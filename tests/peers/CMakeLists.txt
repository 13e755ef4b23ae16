# Checks against other engines, in Python.
function(tensordyno_peer_test name)
    add_test(NAME peers.${name}
        COMMAND ${TENSORDYNO_PEERS_PYTHON} -s -m pytest --verbose --capture=no --cli=$<TARGET_FILE:tensordyno-cli> ${ARGN}
        WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
endfunction()

function(tensordyno_full_peer_test name)
    tensordyno_peer_test(full.${name} -m full ${ARGN})
    set_tests_properties(peers.full.${name} PROPERTIES LABELS full TIMEOUT 3600)
endfunction()

tensordyno_peer_test(agreement -m "not full" test_tolerances.py test_agreement.py)
tensordyno_peer_test(bench -m "not full" test_bench.py)
tensordyno_peer_test(gpu-peer -m "not full" test_gpu_peer.py test_gpu_report.py)
tensordyno_peer_test(own-models -m "not full" own_models --ignore=own_models/test_conditioning.py
    --ignore=own_models/test_quantised.py)
tensordyno_peer_test(quantised own_models/test_quantised.py)
tensordyno_peer_test(language -m "not full" language)
tensordyno_peer_test(generative -m "not full" generative)
tensordyno_peer_test(conditioning -m "not full" own_models/test_conditioning.py)

foreach(model alexnet vgg-16 resnet-50 resnet-50-v1.5 resnet-152 inception-v3 inception-v4 mobilenet-v2
        inception-resnet-v2 resnet-v2-50 resnet-v2-152 resnet-32-cifar darknet19 ssd300 vit-b16 bert-base
        srcnn vgg-19-sr srgan dped unet spade icnet pspnet deeplab pixel-rnn lstm-sentiment gnmt opennmt)
    tensordyno_full_peer_test(${model} -k ${model} test_agreement.py)
endforeach()
tensordyno_full_peer_test(language language)
tensordyno_full_peer_test(generative generative)
tensordyno_full_peer_test(bench test_bench.py)
tensordyno_full_peer_test(gpu-peer test_gpu_peer.py)
foreach(subject architectures conditioning operators round_trip training)
    tensordyno_full_peer_test(own-models.${subject} own_models/test_${subject}.py)
endforeach()

# No test: ./dev bench --peak runs it, on the machine that built it.
if(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
    add_executable(fma_loop EXCLUDE_FROM_ALL fma_loop.cpp)
    target_link_options(fma_loop PRIVATE -fopenmp)
    target_compile_options(fma_loop PRIVATE -fopenmp -march=native -ffp-contract=fast)
endif()

# Likewise for ./dev bench --mpi.
if(TARGET MPI::MPI_CXX)
    add_executable(bare_all_reduce EXCLUDE_FROM_ALL bare_all_reduce.cpp)
    target_link_libraries(bare_all_reduce PRIVATE MPI::MPI_CXX)
endif()
