// Channels, select and locks.
#pragma once
