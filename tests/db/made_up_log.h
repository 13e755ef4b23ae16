#pragma once

#include <QString>

namespace tensordyno::made_up {

/// The start of a log of AI Benchmark, with its first three results.
inline QString logStart() {
    return R"(>>   AI-Benchmark-v.0.1.2
>>   Let the AI Games begin..

*  TF Version: 2.10.0
*  Platform: Made-up OS
*  CPU: N/A
*  GPU/0: Made-up <b>card</b>
*  GPU RAM: 8.0 GB

1/19. MobileNet-V2

1.1 - inference | batch=50, size=224x224: 62.5 ± 3.1 ms
1.2 - training  | batch=50, size=224x224: 250 ± 4 ms

2/19. Inception-V3

2.1 - inference | batch=20, size=346x346: 80.0 ± 1.0 ms
)";
}

}  // namespace tensordyno::made_up
