#include <nvtx3/nvToolsExt.h>
#include <pthread.h>

#include "base/span.h"

static nvtxDomainHandle_t domain;

static void create_domain(void) { domain = nvtxDomainCreateA("distscan"); }

void ds_push_range(const char *name) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, create_domain);
  const nvtxEventAttributes_t range = {.version = NVTX_VERSION,
                                       .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                       .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                       .message.ascii = name};
  nvtxDomainRangePushEx(domain, &range);
}

void ds_pop_range(void) { nvtxDomainRangePop(domain); }
