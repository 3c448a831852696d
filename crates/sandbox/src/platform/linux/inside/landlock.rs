//! The Landlock rules: all of the file protection at the reduced level, a second layer at the full one.

use std::io;

use landlock::{
    ABI, Access, AccessFs, AccessNet, BitFlags, CompatLevel, Compatible, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
};

use super::super::support::UNIX_SOCKETS_ABI;
use super::scratch::Scratch;
use super::{Spec, system};
use crate::platform::linux::Level;

pub struct Rules(RulesetCreated);

#[derive(Clone, Copy, PartialEq)]
pub enum Holder {
    Program,
    /// It also needs `/proc`, terminals and the network, and judges the program's use of them itself.
    Broker,
}

impl Rules {
    pub fn new(holder: Holder, level: Level, spec: &Spec, scratch: &Scratch) -> io::Result<Self> {
        rules(holder, level, spec, scratch)
            .map(Self)
            .map_err(io::Error::other)
    }

    /// Confines this thread, and the threads and processes that it starts.
    pub fn enforce(self) -> io::Result<()> {
        self.0.restrict_self().map(drop).map_err(io::Error::other)
    }
}

fn rules(
    holder: Holder,
    level: Level,
    spec: &Spec,
    scratch: &Scratch,
) -> Result<RulesetCreated, RulesetError> {
    // Later versions may restrict things that nothing here has been tried with.
    let abi = ABI::from(spec.landlock_abi.min(UNIX_SOCKETS_ABI) as i32);
    let (all, read) = (AccessFs::from_all(abi), AccessFs::from_read(abi));
    let mut write = all & !(AccessFs::MakeChar | AccessFs::MakeBlock | AccessFs::ResolveUnix);
    if holder == Holder::Program {
        write.remove(AccessFs::MakeSock);
    }

    let mut ruleset = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(all)?;
    if holder == Holder::Program && !Scope::from_all(abi).is_empty() {
        ruleset = ruleset.scope(Scope::from_all(abi))?;
    }
    if holder == Holder::Program && level == Level::Reduced && !AccessNet::from_all(abi).is_empty()
    {
        ruleset = ruleset.handle_access(AccessNet::from_all(abi))?;
    }
    let read = read & !AccessFs::ResolveUnix;
    let mut rules = ruleset
        .create()?
        .add_rules(path_beneath_rules(system::granted(&spec.write), write))?
        .add_rules(path_beneath_rules(system::DEVICES, write))?
        .add_rules(path_beneath_rules(scratch.parts(), write))?;
    if holder == Holder::Broker || level == Level::Full {
        rules = rules
            .add_rules(path_beneath_rules(["/proc"], read))?
            .add_rules(path_beneath_rules(["/dev/ptmx", "/dev/pts"], write))?;
    }
    let roots = spec
        .read
        .iter()
        .chain(&spec.write)
        .filter(|path| system::is_root(path));
    match level {
        // Only what may be read is mounted.
        Level::Full => rules
            .add_rules(path_beneath_rules(["/"], read))?
            .add_rules(path_beneath_rules(["/tmp", "/dev/shm"], write)),
        Level::Reduced => rules
            .add_rules(path_beneath_rules(system::granted(&spec.read), read))?
            .add_rules(path_beneath_rules(roots, BitFlags::from(AccessFs::ReadDir)))?
            .add_rules(path_beneath_rules(system::readable(), read)),
    }
}
