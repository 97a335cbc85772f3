// Preloaded, this makes a service's thread as late as a busy machine can: it goes on only once
// the process is exiting.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static __thread int does_the_job, has_woken_the_client;
static _Atomic int is_exiting, late_threads;

ssize_t pread64(int file, void *buffer, size_t length, off64_t at) {
    does_the_job = gettid() != getpid();
    return REAL(pread64)(file, buffer, length, at);
}

ssize_t pread(int file, void *buffer, size_t length, off_t at) {
    return pread64(file, buffer, length, at);
}

int sem_post(sem_t *semaphore) {
    has_woken_the_client = does_the_job;
    return REAL(sem_post)(semaphore);
}

// Only the last wake-up leads to an exit, so each wait has a limit.
int pthread_mutex_unlock(pthread_mutex_t *mutex) {
    int result = REAL(pthread_mutex_unlock)(mutex);
    if (has_woken_the_client) {
        has_woken_the_client = 0;
        late_threads++;
        for (int waited = 0; waited < 100 && !is_exiting; waited++) usleep(1000);
        late_threads--;
    }
    return result;
}

__attribute__((destructor)) static void let_it_go_on(void) {
    is_exiting = 1;
    if (late_threads) sleep(5);
}
