//! Takes a lab's folder for this process, which may then write or remove the lab.

use anyhow::Result;

use super::folder::{JOURNAL, LOCK, LabFolder, OWN_NAMES};
use super::lab::LabRecord;
use crate::support::error::refuse;
use crate::support::files::{self, Lock, Readers};

/// A lab's folder that no other process writes or removes while this exists.
pub struct HeldLab {
    pub folder: LabFolder,
    /// If not, the folder is the user's, and stays when the lab in it is removed.
    pub is_made_by_fblab: bool,
    lock: Option<Lock>,
}

impl HeldLab {
    /// Removes what fblab wrote, but for the journal.
    pub fn thin(&self) -> Result<()> {
        let own = self.folder.own();
        let kept = [self.folder.file(JOURNAL), self.folder.file(LOCK)];
        for entry in own.entries(&own.top)? {
            if !kept.contains(&entry) {
                own.remove(&entry)?;
            }
        }
        Ok(())
    }

    /// Removes what fblab wrote. The folder stays if anything else is in it.
    pub fn remove(mut self) -> Result<()> {
        let own = self.folder.own();
        self.thin()?;
        // The journal goes last, so that an interrupted removal can be repeated.
        own.remove(&self.folder.file(JOURNAL))?;
        self.release()?;
        if self.is_made_by_fblab {
            own.remove_if_empty()?;
        }
        Ok(())
    }

    fn release(&mut self) -> Result<()> {
        // The lock is kept until its file is gone.
        let Some(_lock) = self.lock.take() else {
            return Ok(());
        };
        self.folder.own().remove(&self.folder.file(LOCK))
    }
}

impl Drop for HeldLab {
    fn drop(&mut self) {
        // A lock file that stays behind keeps no one out.
        let _ = self.release();
    }
}

impl LabFolder {
    /// Makes the folder `in_reports`. Of two labs that start in the same second, each gets its own.
    pub fn create_in_reports(name: &str, readers: Readers) -> Result<HeldLab> {
        loop {
            let folder = Self::in_reports(name);
            if files::create_folder(&folder.path, readers)? {
                return folder.lock(true);
            }
        }
    }

    /// Takes the folder for this process, and makes it if need be.
    pub fn create(&self, readers: Readers) -> Result<HeldLab> {
        self.lock(files::create_folder(&self.path, readers)?)
    }

    /// Takes the folder of a stored lab for this process.
    pub fn hold(&self) -> Result<HeldLab> {
        self.create(Readers::Owner)
    }

    fn lock(&self, is_made_by_fblab: bool) -> Result<HeldLab> {
        let lock = Lock::try_take(&self.file(LOCK))?.ok_or_else(|| self.held_by_another())?;
        Ok(HeldLab {
            folder: self.clone(),
            is_made_by_fblab,
            lock: Some(lock),
        })
    }

    /// Whether another process is writing the lab. It changes nothing in a folder that no one
    /// holds.
    pub fn is_running(&self) -> bool {
        let path = self.file(LOCK);
        path.exists() && Lock::try_take(&path).is_ok_and(|lock| lock.is_none())
    }

    pub fn check_not_running(&self) -> Result<()> {
        if self.is_running() {
            return Err(self.held_by_another());
        }
        Ok(())
    }

    fn held_by_another(&self) -> anyhow::Error {
        refuse(
            format!(
                "{} already holds a lab, which is running now",
                self.path.display()
            ),
            "Wait for it to end, or give --out another folder.",
        )
    }

    /// Refuses a folder in which a new lab would overwrite something.
    pub fn check_free(&self) -> Result<()> {
        let shown = self.path.display();
        if self.path.exists() && !self.path.is_dir() {
            return Err(refuse(format!("{shown} is a file"), "Give --out a folder."));
        }
        if let Some(lab) = self.stored()? {
            return Err(self.already_holds(&lab));
        }
        match OWN_NAMES.iter().find(|name| self.is_taken(name)) {
            Some(name) => Err(refuse(
                format!("{shown} already holds `{name}`, which the lab would overwrite"),
                "Give --out another folder.",
            )),
            None => Ok(()),
        }
    }

    fn already_holds(&self, lab: &LabRecord) -> anyhow::Error {
        let shown = self.path.display();
        let advice = if lab.is_unfinished() {
            format!("Continue it with `fblab run --resume {shown}`")
        } else {
            format!("Show it with `fblab report {shown}`")
        };
        refuse(
            format!("{shown} already holds a lab"),
            format!("{advice}, or give --out another folder."),
        )
    }

    fn is_taken(&self, name: &str) -> bool {
        if name == JOURNAL && self.has_barely_begun_journal() {
            return false;
        }
        self.file(name).symlink_metadata().is_ok()
    }

    /// A journal without a whole line is what a kill at the very start leaves.
    fn has_barely_begun_journal(&self) -> bool {
        const START: &[u8] = b"{\"lab\":";
        let path = self.file(JOURNAL);
        let is_file = path.symlink_metadata().is_ok_and(|found| found.is_file());
        is_file
            && files::first_bytes(&path)
                .is_ok_and(|bytes| bytes.starts_with(START) || START.starts_with(&bytes))
    }
}
