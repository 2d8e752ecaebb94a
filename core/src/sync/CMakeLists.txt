target_sources(weft PRIVATE
  batch.cpp
  channel.cpp
  channel_closing.cpp
  channel_core.cpp
  choice.cpp
  element_queue.cpp
  party.cpp
  permit_source.cpp
  permit_wait.cpp
  semaphore.cpp)
