/* Any bytes are no zone, or one whose clock is within two days of UTC. */
#include <assert.h>

#include "store/base/cleanup.h"
#include "store/base/zone.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE struct zone *zone = zone_decode(cursor_over(data, size));

    for (int64_t time = 0; zone && time < INT64_C(5000000000);
         time += 123456789) {
        assert(strlen(zone_fields(zone, time).tm_zone) < 8);
        assert(llabs(zone_reach(zone, time) - time) < INT64_C(2) * 86400);
    }
    return 0;
}
