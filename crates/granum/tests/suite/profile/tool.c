// A Kokkos tool, and a stand-in for NVTX, that prints each call. It aborts where real tools would go wrong.

#include <assert.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct { char name[64]; } Space;
typedef struct { bool wants_fences; bool rest[255]; } Settings;
typedef struct { void (*fence)(uint32_t device); void (*rest[31])(void); } Actions;

static Actions actions;
static uint64_t last, current;
static int regions;
static bool is_running;

static void say(const char* what, const char* name, const char* space, uint64_t number) {
  assert(*name && strlen(name) < 256);
  printf("tool %s|%.*s|%s|%llu\n", what, (int)strcspn(name, "\n"), name, space, (unsigned long long)number);
  fflush(stdout);
}

static void begin(const char* what, const char* name, uint32_t device, uint64_t* number) {
  assert(is_running && !current);
  if (!strcmp(name, "fatal")) exit(0);
  *number = current = ++last;
  say(what, name, "", device);
}

static void end(uint64_t number) {
  assert(number == current);
  if (getenv("TOOL_ASKS_FOR_FENCES")) actions.fence(0);
  current = 0;
}

void kokkosp_init_library(int sequence, uint64_t version, uint32_t devices, void* about) {
  assert(!is_running && !sequence && !devices && !about);
  is_running = true;
  say("init", "-", "", version);
}

void kokkosp_request_tool_settings(uint32_t count, Settings* settings) {
  assert(is_running && count == 1 && settings->wants_fences);
  settings->wants_fences = !getenv("TOOL_DECLINES_FENCES");
}

// Some versions of the sampler take a pointer here.
#ifdef BY_POINTER
void kokkosp_provide_tool_programming_interface(uint32_t count, Actions* pointer) {
  Actions given = *pointer;
#else
void kokkosp_provide_tool_programming_interface(uint32_t count, Actions given) {
#endif
  assert(is_running && count == 1 && given.fence);
  actions = given;
}

void kokkosp_parse_args(int count, char** words) {
  assert(!words[count]);
  say("args", words[count - 1], "", count);
}

void kokkosp_finalize_library(void) {
  assert(is_running && !current && !regions);
  is_running = false;
  say("finalize", "-", "", 0);
}

#define PAIR(kind) \
  void kokkosp_begin_##kind(const char* name, uint32_t device, uint64_t* number) { begin(#kind, name, device, number); } \
  void kokkosp_end_##kind(uint64_t number) { end(number); }
PAIR(parallel_for)
PAIR(parallel_reduce)
PAIR(parallel_scan)
PAIR(fence)

void kokkosp_push_profile_region(const char* name) {
  assert(is_running && !current && regions < 512);
  say("push", name, "", ++regions);
}

void kokkosp_pop_profile_region(void) {
  assert(is_running && !current && regions);
  say("pop", "-", "", regions--);
}

static struct { const void* address; uint64_t bytes; } blocks[64];

void kokkosp_allocate_data(Space space, const char* name, const void* address, uint64_t bytes) {
  int free = 0;
  while (blocks[free].bytes) ++free;
  blocks[free].address = address, blocks[free].bytes = bytes;
  say("allocate", name, space.name, bytes);
}

void kokkosp_deallocate_data(Space space, const char* name, const void* address, uint64_t bytes) {
  int at = 0;
  while (blocks[at].address != address || blocks[at].bytes != bytes) assert(++at < 64);
  blocks[at].bytes = 0;
  say("deallocate", name, space.name, bytes);
}

void kokkosp_begin_deep_copy(Space to, const char* target, const void* there, Space from, const char* source,
                             const void* here, uint64_t bytes) {
  char spaces[140];
  assert(!current && there != here && *source);
  current = ++last;
  snprintf(spaces, sizeof spaces, "%s to %s", from.name, to.name);
  say("copy", target, spaces, bytes);
}

void kokkosp_end_deep_copy(void) { end(last); }

int nvtxRangePushA(const char* name) {
  say("range", name, "", regions);
  return regions++;
}

int nvtxRangePop(void) {
  say("range ends", "-", "", --regions);
  return regions;
}
