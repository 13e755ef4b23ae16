// The same two made-up results in llama-bench's formats. The last two have fewer columns than it prints.
#pragma once

namespace tensordyno::made_up {

inline constexpr auto llamaBenchMarkdown = R"(ggml_cuda_init: found 1 CUDA devices:
  Device 0: Made-up Card, compute capability 8.9, VMM: yes
| model                          |       size |     params | backend    | ngl | fa |            test |                  t/s |
| ------------------------------ | ---------: | ---------: | ---------- | --: | -: | --------------: | -------------------: |
| llama 7B Q4_0                  |   3.56 GiB |     6.74 B | CUDA       |  99 |  1 |           pp512 |      1234.50 ± 12.25 |
| llama 7B Q4_0                  |   3.56 GiB |     6.74 B | CUDA       |  99 |  1 |   tg128 @ d4096 |         56.75 ± 0.50 |

build: abc1234 (7)
)";

inline constexpr auto llamaBenchCsv =
    R"(build_commit,cpu_info,gpu_info,backends,model_type,model_n_params,type_k,type_v,n_gpu_layers,flash_attn,n_prompt,n_gen,n_depth,avg_ts,stddev_ts
"abc1234","Made-up CPU, 8 cores","Made-up Card","CUDA","llama 7B Q4_0","6738415616","f16","f16","99","1","512","0","0","1234.500000","12.250000"
"abc1234","Made-up CPU, 8 cores","Made-up Card","CUDA","llama 7B Q4_0","6738415616","f16","f16","99","1","0","128","4096","56.750000","0.500000"
)";

inline constexpr auto llamaBenchJsonl =
    R"({"build_commit": "abc1234", "gpu_info": "Made-up Card", "backends": "CUDA", "model_type": "llama 7B Q4_0", "model_n_params": 6738415616, "n_gpu_layers": 99, "flash_attn": true, "n_prompt": 512, "n_gen": 0, "n_depth": 0, "avg_ts": 1234.5, "stddev_ts": 12.25, "samples_ts": [ 1225.8, 1243.2 ]}
{"build_commit": "abc1234", "gpu_info": "Made-up Card", "backends": "CUDA", "model_type": "llama 7B Q4_0", "model_n_params": 6738415616, "n_gpu_layers": 99, "flash_attn": true, "n_prompt": 0, "n_gen": 128, "n_depth": 4096, "avg_ts": 56.75, "stddev_ts": 0.5, "samples_ts": [ 56.4, 57.1 ]}
)";

}  // namespace tensordyno::made_up
