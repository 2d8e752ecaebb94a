target_sources(weft PRIVATE
  channel.cpp
  channel_core.cpp
  choice.cpp
  element_queue.cpp
  party.cpp
  semaphore.cpp)
