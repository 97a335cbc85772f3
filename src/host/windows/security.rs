//! Folders that only the current user can enter.

use std::io;
use std::os::windows::io::AsRawHandle;
use std::path::Path;
use std::ptr::null_mut;

use windows_sys::Win32::Foundation::LocalFree;
use windows_sys::Win32::Security::Authorization::{
    ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW, SDDL_REVISION_1,
};
use windows_sys::Win32::Security::{GetTokenInformation, SECURITY_ATTRIBUTES, TOKEN_QUERY, TOKEN_USER, TokenUser};
use windows_sys::Win32::Storage::FileSystem::CreateDirectoryW;
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use super::checked;
use super::child::owned;
use super::text::wide;

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    // Protected from the parent's entries, with full access for one user, inherited by everything inside.
    let rules = wide(format!("D:P(A;OICI;FA;;;{})", current_user()?));
    let (path, mut descriptor) = (wide(path), null_mut());
    // SAFETY: both texts end with a zero. The descriptor is allocated by the first call, and freed after its one use.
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
    // Room for the structure and the longest SID, aligned for the pointer in it.
    let mut answer = [0_usize; 32];
    let (mut token, mut length, mut text) = (null_mut(), 0, null_mut());
    // SAFETY: the token is new and closed by its owner. The answer is passed with its size, and starts with a
    // `TOKEN_USER` that points into it. The text is allocated by the conversion, ends with a zero, and is freed after
    // it is read.
    unsafe {
        checked(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &mut token))?;
        let token = owned(token)?;
        checked(GetTokenInformation(
            token.as_raw_handle(),
            TokenUser,
            answer.as_mut_ptr().cast(),
            size_of_val(&answer) as u32,
            &mut length,
        ))?;
        checked(ConvertSidToStringSidW(answer.as_ptr().cast::<TOKEN_USER>().read().User.Sid, &mut text))?;
        let units: Vec<u16> = (0..).map(|index| text.add(index).read()).take_while(|&unit| unit != 0).collect();
        LocalFree(text.cast());
        Ok(String::from_utf16_lossy(&units))
    }
}
