// Preloaded, this moves the wall clock by CLOCK_DAYS_AHEAD. The times of files stay real.
// libfaketime shares a semaphore between processes, which a killed one may leave taken.
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *time) {
    int result = syscall(SYS_clock_gettime, clock, time);
    const char *days = getenv("CLOCK_DAYS_AHEAD");
    if (result == 0 && clock == CLOCK_REALTIME && days) {
        time->tv_sec += atol(days) * 24 * 60 * 60;
    }
    return result;
}
