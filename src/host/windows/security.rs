//! Folders that only the current user, the administrators and the system can enter.

use std::io;
use std::os::windows::io::AsRawHandle;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;

use windows_sys::Win32::Foundation::LocalFree;
use windows_sys::Win32::Security::Authorization::{
    ConvertSecurityDescriptorToStringSecurityDescriptorW, ConvertSidToStringSidW,
    ConvertStringSecurityDescriptorToSecurityDescriptorW, GetNamedSecurityInfoW, SDDL_REVISION_1,
    SE_FILE_OBJECT,
};
use windows_sys::Win32::Security::{
    DACL_SECURITY_INFORMATION, GetTokenInformation, SECURITY_ATTRIBUTES, TOKEN_QUERY, TOKEN_USER,
    TokenUser,
};
use windows_sys::Win32::Storage::FileSystem::CreateDirectoryW;
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use super::process::owned;
use super::win32::{checked, checked_code, wide};
use crate::host::terms::FolderRights;

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    let user = current_user()?;
    // Protected from the parent's entries, with full access that everything inside inherits. SY is
    // the system, and BA the administrators.
    let rules = wide(format!(
        "D:P(A;OICI;FA;;;{user})(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)"
    ));
    let path = wide(path);
    let mut descriptor = null_mut();
    // SAFETY: both texts end with a zero. The descriptor is allocated by the first call, and freed
    // after its one use.
    unsafe {
        checked(ConvertStringSecurityDescriptorToSecurityDescriptorW(
            rules.as_ptr(),
            SDDL_REVISION_1,
            &mut descriptor,
            null_mut(),
        ))?;
        let attributes = SECURITY_ATTRIBUTES {
            nLength: size_of::<SECURITY_ATTRIBUTES>() as u32,
            lpSecurityDescriptor: descriptor,
            bInheritHandle: 0,
        };
        let created = checked(CreateDirectoryW(path.as_ptr(), &attributes));
        LocalFree(descriptor);
        created
    }
}

/// The user's SID. "Owner" would mean all administrators in an elevated prompt.
fn current_user() -> io::Result<String> {
    /// Room for the structure and the longest SID, in words so that the pointer in it is aligned.
    const ANSWER_WORDS: usize = 32;
    let mut answer = [0_usize; ANSWER_WORDS];
    let mut token = null_mut();
    let mut length = 0;
    let mut text = null_mut();
    // SAFETY: the token is new and closed by its owner. The answer is passed with its size, and
    // starts with a `TOKEN_USER` that points into it. The text is allocated by the conversion, ends
    // with a zero, and is freed after it is read.
    unsafe {
        checked(OpenProcessToken(
            GetCurrentProcess(),
            TOKEN_QUERY,
            &mut token,
        ))?;
        let token = owned(token)?;
        checked(GetTokenInformation(
            token.as_raw_handle(),
            TokenUser,
            answer.as_mut_ptr().cast(),
            size_of_val(&answer) as u32,
            &mut length,
        ))?;
        let user = answer.as_ptr().cast::<TOKEN_USER>().read().User;
        checked(ConvertSidToStringSidW(user.Sid, &mut text))?;
        Ok(take_text(text))
    }
}

/// # Safety
/// `text` ends with a zero, was allocated with `LocalAlloc`, and is not used again.
unsafe fn take_text(text: *mut u16) -> String {
    // SAFETY: the caller vouches for it.
    unsafe {
        let units: Vec<u16> = (0..)
            .map(|index| text.add(index).read())
            .take_while(|&unit| unit != 0)
            .collect();
        LocalFree(text.cast());
        String::from_utf16_lossy(&units)
    }
}

/// Folders outside the work folder in which this user may be able to make one.
pub fn shared_folders() -> Vec<PathBuf> {
    let mut folders = vec![std::env::temp_dir()];
    if let Some(program_data) = std::env::var_os("ProgramData") {
        folders.push(program_data.into());
    }
    folders
}

pub fn folder_rights(folder: &Path) -> io::Result<FolderRights> {
    Ok(rights_in(&access_rules(folder)?))
}

/// A folder's rules as text, such as `D:P(A;OICI;FA;;;BA)`.
fn access_rules(folder: &Path) -> io::Result<String> {
    let path = wide(folder);
    let mut descriptor = null_mut();
    let mut text = null_mut();
    // SAFETY: the path ends with a zero, and the parts of the descriptor are optional. The
    // descriptor and the text are each allocated by their call, and freed after their one use.
    unsafe {
        let code = GetNamedSecurityInfoW(
            path.as_ptr(),
            SE_FILE_OBJECT,
            DACL_SECURITY_INFORMATION,
            null_mut(),
            null_mut(),
            null_mut(),
            null_mut(),
            &mut descriptor,
        );
        checked_code(code)?;
        let converted = checked(ConvertSecurityDescriptorToStringSecurityDescriptorW(
            descriptor,
            SDDL_REVISION_1,
            DACL_SECURITY_INFORMATION,
            &mut text,
            null_mut(),
        ));
        LocalFree(descriptor);
        converted?;
        Ok(take_text(text))
    }
}

fn rights_in(rules: &str) -> FolderRights {
    /// Everyone, all who are logged in, the users, and those at the console.
    const BROAD_GROUPS: [&str; 4] = ["WD", "AU", "BU", "IU"];
    let allowing = rules
        .split(['(', ')'])
        .filter(|rule| rule.starts_with("A;"));
    let allowed: Vec<&str> = allowing
        .filter_map(|rule| rule.rsplit(';').next())
        .collect();
    // FAT and exFAT have no rules at all.
    let is_unguarded = allowed.is_empty();
    FolderRights {
        administrators: is_unguarded || allowed.contains(&"BA"),
        everyone: is_unguarded || BROAD_GROUPS.iter().any(|group| allowed.contains(group)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn administrators_and_everyone(rules: &str) -> [bool; 2] {
        let rights = rights_in(rules);
        [rights.administrators, rights.everyone]
    }

    #[test]
    fn rules_tell_whether_administrators_and_everyone_may_enter() {
        assert_eq!(
            administrators_and_everyone(
                "D:P(A;OICI;FA;;;S-1-5-21-1-1001)(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)"
            ),
            [true, false]
        );
        assert_eq!(
            administrators_and_everyone("D:P(A;OICI;FA;;;S-1-5-21-1-1001)(D;;FA;;;WD)"),
            [false, false]
        );
        assert_eq!(
            administrators_and_everyone("D:AI(A;OICIID;FA;;;BA)(A;OICIID;0x1200a9;;;BU)"),
            [true, true]
        );
        assert_eq!(
            administrators_and_everyone("D:NO_ACCESS_CONTROL"),
            [true, true]
        );
    }
}
