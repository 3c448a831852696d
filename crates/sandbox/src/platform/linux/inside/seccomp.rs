//! The system calls that are refused, or handed to the broker.

use libc::*;

use super::super::support::UNIX_SOCKETS_ABI;
use super::bpf::Action::{Allow, Broker, Fail};
use super::bpf::{Filter, has_any, is, masked};
use crate::platform::linux::Level;

/// `fchmodat2`. Calls from here on are newer than these rules, and programs fall back to older ones.
const FIRST_UNKNOWN: u32 = 452;
#[cfg(target_arch = "x86_64")]
const RENAMEAT: c_long = SYS_renameat;
#[cfg(target_arch = "aarch64")]
pub const RENAMEAT: c_long = 38;
const SIGNALS_ABI: u32 = 6;
const SOCKET_TYPE: i32 = 0xf;
/// With the position of the flags.
const OPENS: &[(c_long, u32)] = &[
    (SYS_openat, 2),
    #[cfg(target_arch = "x86_64")]
    (SYS_open, 1),
];

pub fn filter(level: Level, abi: u32, has_guards: bool) -> Vec<sock_filter> {
    let mut filter = Filter::new(FIRST_UNKNOWN);
    kernel(&mut filter);
    files(&mut filter);
    sockets(&mut filter, level, abi);
    // Limits are shared by all threads, so those of the supervisor could be reached through any.
    filter.when(SYS_prlimit64, &[has_any(0, -1)], Broker);
    // The broker could not read its calls.
    filter.when(SYS_prctl, &[is(0, PR_SET_DUMPABLE)], Fail(0));
    if level == Level::Reduced || has_guards {
        brokered_files(&mut filter, level);
    }
    if level == Level::Reduced {
        private_folders(&mut filter);
        visible_processes(&mut filter, abi);
    }
    filter.finish()
}

/// What widens the kernel's surface, goes around the other rules, or holds memory that no process owns.
fn kernel(filter: &mut Filter) {
    // A filter cannot read the arguments of `clone3` and `openat2`.
    filter.all(
        &[
            SYS_clone3,
            SYS_openat2,
            SYS_io_uring_setup,
            SYS_memfd_create,
            SYS_memfd_secret,
            SYS_shmget,
            SYS_shmat,
            SYS_shmctl,
            SYS_msgget,
            SYS_msgsnd,
            SYS_msgrcv,
            SYS_msgctl,
            SYS_semget,
            SYS_semop,
            SYS_semtimedop,
            SYS_semctl,
            SYS_mq_open,
            SYS_mq_unlink,
            SYS_add_key,
            SYS_request_key,
            SYS_keyctl,
        ],
        Fail(ENOSYS),
    );
    // Mounting, loading modules and the like need a capability, which only a new namespace could give.
    filter.all(
        &[
            SYS_unshare,
            SYS_setns,
            SYS_bpf,
            SYS_perf_event_open,
            SYS_userfaultfd,
            SYS_syslog,
            SYS_ptrace,
            SYS_process_vm_readv,
            SYS_process_vm_writev,
            SYS_pidfd_getfd,
        ],
        Fail(EPERM),
    );
    filter.when(
        SYS_clone,
        &[has_any(0, CLONE_NEWUSER | CLONE_PARENT)],
        Fail(EPERM),
    );
    filter.when(
        SYS_seccomp,
        &[has_any(1, SECCOMP_FILTER_FLAG_NEW_LISTENER as i32)],
        Fail(EPERM),
    );

    // Only terminal (0x54) and socket (0x89) requests pass, less those that type or aim signals.
    const FIOSETOWN: i32 = 0x8901;
    const SIOCSPGRP: i32 = 0x8902;
    for request in [TIOCSTI as i32, TIOCLINUX as i32, FIOSETOWN, SIOCSPGRP] {
        filter.when(SYS_ioctl, &[is(1, request)], Fail(EPERM));
    }
    for kind in [0x5400, 0x8900] {
        filter.when(SYS_ioctl, &[masked(1, 0xff00, kind)], Allow);
    }
    filter.all(&[SYS_ioctl], Fail(ENOTTY));
}

fn files(filter: &mut Filter) {
    for &(call, flags) in OPENS {
        // Landlock misses an open for neither reading nor writing, and at first missed truncation.
        filter.when(call, &[masked(flags, 3, 3)], Fail(EACCES));
        filter.when(call, &[masked(flags, 3 | O_TRUNC, O_TRUNC)], Fail(EACCES));
        let creates = has_any(flags, O_CREAT | O_TMPFILE & !O_DIRECTORY);
        filter.when(
            call,
            &[creates, has_any(flags + 1, S_ISUID as i32)],
            Fail(EPERM),
        );
    }
    // A lease on a file that it may only read would make other programs wait when they open it.
    filter.when(SYS_fcntl, &[is(1, F_SETLEASE)], Fail(EACCES));
    // A setuid file would outlive the sandbox. With the position of the mode.
    let modes = [
        (SYS_fchmod, 1),
        (SYS_fchmodat, 2),
        (SYS_mknodat, 2),
        #[cfg(target_arch = "x86_64")]
        (SYS_chmod, 1),
        #[cfg(target_arch = "x86_64")]
        (SYS_creat, 1),
        #[cfg(target_arch = "x86_64")]
        (SYS_mknod, 1),
    ];
    for (call, mode) in modes {
        filter.when(call, &[has_any(mode, S_ISUID as i32)], Fail(EPERM));
    }
}

fn sockets(filter: &mut Filter, level: Level, abi: u32) {
    let if_isolated = if level == Level::Full { Allow } else { Broker };
    // A datagram pair could be pointed at any named socket.
    for kind in [SOCK_STREAM, SOCK_SEQPACKET] {
        filter.when(
            SYS_socketpair,
            &[is(0, AF_UNIX), masked(1, SOCKET_TYPE, kind)],
            Allow,
        );
    }
    for family in [AF_INET, AF_INET6] {
        for protocol in [0, IPPROTO_TCP] {
            filter.when(
                SYS_socket,
                &[
                    is(0, family),
                    masked(1, SOCKET_TYPE, SOCK_STREAM),
                    is(2, protocol),
                ],
                Allow,
            );
        }
        filter.when(
            SYS_socket,
            &[is(0, family), masked(1, SOCKET_TYPE, SOCK_DGRAM)],
            if_isolated,
        );
    }
    filter.when(
        SYS_socket,
        &[is(0, AF_NETLINK), is(2, NETLINK_ROUTE)],
        if_isolated,
    );
    filter.when(
        SYS_socket,
        &[is(0, AF_UNIX), masked(1, SOCKET_TYPE, SOCK_STREAM)],
        Broker,
    );
    filter.all(
        &[
            SYS_connect,
            SYS_bind,
            SYS_listen,
            SYS_accept,
            SYS_accept4,
            SYS_getsockname,
            SYS_getpeername,
        ],
        Broker,
    );
    if level == Level::Full && abi >= UNIX_SOCKETS_ABI {
        filter.when(SYS_socketpair, &[is(0, AF_UNIX)], Allow);
    }
    if level == Level::Reduced {
        // The C library gives up on a name lookup if its socket lacks this option.
        for (protocol, option) in [(IPPROTO_IP, IP_RECVERR), (IPPROTO_IPV6, IPV6_RECVERR)] {
            filter.when(SYS_setsockopt, &[is(1, protocol), is(2, option)], Fail(0));
        }
        // The machine's network is in reach, so no socket may ever connect by itself.
        for (call, flags) in [(SYS_sendto, 3), (SYS_sendmsg, 2), (SYS_sendmmsg, 3)] {
            filter.when(call, &[has_any(flags, MSG_FASTOPEN)], Fail(EOPNOTSUPP));
        }
        // Even an unconnected TCP socket can join a multicast group, which is announced to the network.
        for (protocol, join) in [
            (IPPROTO_IP, IP_ADD_MEMBERSHIP),
            (IPPROTO_IP, IP_ADD_SOURCE_MEMBERSHIP),
            (IPPROTO_IP, MCAST_JOIN_GROUP),
            (IPPROTO_IP, MCAST_JOIN_SOURCE_GROUP),
            (IPPROTO_IPV6, IPV6_ADD_MEMBERSHIP),
            (IPPROTO_IPV6, MCAST_JOIN_GROUP),
            (IPPROTO_IPV6, MCAST_JOIN_SOURCE_GROUP),
        ] {
            filter.when(
                SYS_setsockopt,
                &[is(1, protocol), is(2, join)],
                Fail(EACCES),
            );
        }
    }
    filter.all(&[SYS_socket, SYS_socketpair], Fail(EACCES));
}

/// Every call that opens or changes a file by its name, or changes its attributes.
fn brokered_files(filter: &mut Filter, level: Level) {
    for &(call, flags) in OPENS.iter().filter(|_| level == Level::Full) {
        // No guard is about holding a path or listing a folder.
        filter.when(call, &[has_any(flags, O_PATH)], Allow);
        filter.when(
            call,
            &[masked(flags, O_TMPFILE | O_CREAT | 3, O_DIRECTORY)],
            Allow,
        );
    }
    filter.all(
        &[
            SYS_openat,
            SYS_truncate,
            SYS_mkdirat,
            SYS_mknodat,
            SYS_symlinkat,
            SYS_unlinkat,
            SYS_linkat,
            RENAMEAT,
            SYS_renameat2,
            SYS_fchmod,
            SYS_fchmodat,
            SYS_utimensat,
            SYS_execve,
        ],
        Broker,
    );
    filter.when(SYS_rt_sigaction, &[is(0, SIGCHLD)], Broker);
    // Archive tools stop if this fails, and all files here have one owner anyway.
    filter.all(&[SYS_fchown, SYS_fchownat], Fail(0));
    #[cfg(target_arch = "x86_64")]
    {
        filter.all(
            &[
                SYS_open,
                SYS_creat,
                SYS_mkdir,
                SYS_mknod,
                SYS_symlink,
                SYS_unlink,
                SYS_rmdir,
                SYS_link,
                SYS_rename,
                SYS_chmod,
            ],
            Broker,
        );
        filter.all(&[SYS_chown, SYS_lchown], Fail(0));
        filter.all(&[SYS_utime, SYS_utimes, SYS_futimesat], Fail(EPERM));
    }
    filter.all(
        &[
            SYS_setxattr,
            SYS_lsetxattr,
            SYS_fsetxattr,
            SYS_removexattr,
            SYS_lremovexattr,
            SYS_fremovexattr,
            SYS_getxattr,
            SYS_lgetxattr,
            SYS_listxattr,
            SYS_llistxattr,
        ],
        Fail(EOPNOTSUPP),
    );
}

/// The other calls that take a path, which may lead into `/tmp` or `/dev/shm`.
fn private_folders(filter: &mut Filter) {
    // This is how the C library spells `fstat`.
    filter.when(SYS_newfstatat, &[is(3, AT_EMPTY_PATH)], Allow);
    filter.all(
        &[
            SYS_newfstatat,
            SYS_statx,
            SYS_statfs,
            SYS_faccessat,
            SYS_faccessat2,
            SYS_readlinkat,
            SYS_getcwd,
            SYS_chdir,
            SYS_inotify_add_watch,
        ],
        Broker,
    );
    #[cfg(target_arch = "x86_64")]
    filter.all(&[SYS_stat, SYS_lstat, SYS_access, SYS_readlink], Broker);
    filter.all(&[SYS_fanotify_init], Fail(ENOSYS));
}

/// What a program could do to the user's other processes.
fn visible_processes(filter: &mut Filter, abi: u32) {
    for call in [
        SYS_sched_setaffinity,
        SYS_sched_setscheduler,
        SYS_sched_setparam,
        SYS_sched_setattr,
    ] {
        filter.when(call, &[has_any(0, -1)], Broker);
    }
    filter.when(SYS_setpriority, &[has_any(0, -1)], Fail(EPERM));
    filter.when(SYS_setpriority, &[has_any(1, -1)], Broker);
    filter.all(
        &[SYS_ioprio_set, SYS_migrate_pages, SYS_move_pages],
        Fail(EPERM),
    );
    // Always granted, but not while the groups are being killed.
    filter.all(&[SYS_setsid, SYS_setpgid], Broker);
    if abi < SIGNALS_ABI {
        const F_SETOWN_EX: i32 = 15;
        filter.all(
            &[
                SYS_kill,
                SYS_tkill,
                SYS_tgkill,
                SYS_rt_sigqueueinfo,
                SYS_rt_tgsigqueueinfo,
            ],
            Broker,
        );
        filter.all(&[SYS_pidfd_open, SYS_pidfd_send_signal], Fail(ENOSYS));
        for command in [F_SETOWN, F_SETOWN_EX] {
            filter.when(SYS_fcntl, &[is(1, command)], Fail(EPERM));
        }
    }
}
