/* Preloaded into a process, this hides AVX-512 from every library in it.
 *
 * Linux can make the CPUID instruction fault. The handler here answers in its place, with the bits
 * of AVX-512 and its successors cleared. JAX needs this: its matrix products choose their own
 * instructions, whatever XLA's flags say.
 */
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

static long allow_cpuid(int is_allowed) {
    return syscall(SYS_arch_prctl, ARCH_SET_CPUID, is_allowed);
}

static void answer(int number, siginfo_t *info, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    const unsigned char *instruction = (const unsigned char *)registers[REG_RIP];
    if (info->si_code != SI_KERNEL || instruction[0] != 0x0F || instruction[1] != 0xA2) {
        signal(number, SIG_DFL); /* It is a real fault, and will happen again. */
        return;
    }
    unsigned leaf = registers[REG_RAX], part = registers[REG_RCX], a, b, c, d;
    allow_cpuid(1);
    __cpuid_count(leaf, part, a, b, c, d);
    allow_cpuid(0);
    if (leaf == 7 && part == 0) b &= ~0xDC230000u, c &= ~0x00005842u, d &= ~0x03C0010Cu;
    if (leaf == 7 && part == 1) a &= ~0x00000020u, d &= ~0x00080000u;
    registers[REG_RAX] = a, registers[REG_RBX] = b, registers[REG_RCX] = c, registers[REG_RDX] = d;
    registers[REG_RIP] += 2;
}

__attribute__((constructor)) static void hide(void) {
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = answer, .sa_flags = SA_SIGINFO}, NULL);
    if (allow_cpuid(0)) {
        fputs("This machine cannot make CPUID fault, so AVX-512 stays visible.\n", stderr);
        exit(1);
    }
}
