//! The commit on an object store, which cannot rename.
//!
//! Every file of a save has the save's id in its name, and one small object, `_PENDING`, tells readers how to treat
//! those files. Replacing that object is the commit.
//!
//! | Step | The driver | Firesteel reads | `_SUCCESS` |
//! |---|---|---|---|
//! | 1 | writes `_PENDING`, and runs tasks that start uploads but do not complete them | the old files | as before |
//! | 2 | removes `_SUCCESS`, and completes one upload for each file | the old files | absent |
//! | 3 | marks `_PENDING` as committed | the new files | absent |
//! | 4 | removes old files and spare uploads, writes `_SUCCESS`, removes `_PENDING` | the new files | present |
//!
//! A save that stops before step 3 is rolled back, and one that stops after it is carried through, by its own driver
//! or else by the next save to that folder.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    io,
};

use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::{ObjectStoreExt, PutPayload, multipart::PartId};
use serde::{Deserialize, Serialize};

use super::{
    bucket::{Bucket, key},
    client::wait,
    transfer::Upload,
};
use crate::{
    error::{At, invalid},
    hive,
    store::{
        FileStatus,
        path::{file_name, join, parent},
        save::{FileName, SUCCESS, Save, SaveMode, Staged, Ticket, already_exists, is_unique_id},
    },
};

const PENDING: &str = "_PENDING";
/// Holds a note of every upload that was started, so that those of dead tasks can be aborted.
const UPLOADS: &str = "_uploads";
const FORMAT_VERSION: u32 = 1;
const CONCURRENT_REQUESTS: usize = 32;

/// What `_PENDING` holds, as JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Marker {
    version: u32,
    save: String,
    committed: bool,
    had_success: bool,
    /// Without this, files that the save did not write are never hidden or removed.
    overwrites: bool,
}

impl Marker {
    fn load(bucket: &Bucket, folder: &str) -> io::Result<Option<Self>> {
        let path = join(folder, PENDING);
        bucket.get(&path)?.map(|json| Self::parse(&json).at(&path)).transpose()
    }

    fn parse(json: &[u8]) -> io::Result<Self> {
        let marker = serde_json::from_slice(json).ok().filter(|marker: &Self| marker.version == FORMAT_VERSION);
        marker.ok_or_else(|| invalid("it was not written by this release of Firesteel or an earlier one"))
    }

    fn store(&self, bucket: &Bucket, folder: &str) -> io::Result<()> {
        bucket.put(&join(folder, PENDING), serde_json::to_vec(self)?)
    }

    /// Whether a file below the marker's folder is part of the output.
    fn admits(&self, path: &str) -> bool {
        if save_of(path) == Some(&self.save) { self.committed } else { !(self.committed && self.overwrites) }
    }
}

/// The id in a name such as `part-00000-ID-7.csv`.
fn save_of(path: &str) -> Option<&str> {
    file_name(path).strip_prefix("part-")?.split('-').nth(1).filter(|id| is_unique_id(id))
}

pub(super) fn start_upload(bucket: &Bucket, ticket: &Ticket, name: &FileName, attempt: &str) -> io::Result<Upload> {
    let name = format!("{}-{}-{attempt}{}", name.stem, ticket.id, name.extension);
    let path = join(&ticket.folder, &name);
    let id = bucket.request(&path, async |client, key| client.create_multipart(&key).await)?;
    bucket.put(&note_path(&ticket.folder, &name), serde_json::to_vec(&(&name, &id))?)?;
    // An attempt that outlives its save must leave nothing, since nobody will look for its note.
    if Marker::load(bucket, &ticket.folder)?.is_none_or(|marker| marker.save != ticket.id || marker.committed) {
        abort_upload(bucket, &path, id);
        bucket.delete([note_path(&ticket.folder, &name)])?;
        return Err(superseded());
    }
    Ok(Upload::new(bucket.client.clone(), key(&path)?, name, id))
}

fn note_path(folder: &str, name: &str) -> String {
    format!("{folder}/{UPLOADS}/{}", file_name(name))
}

/// The upload may be complete or aborted already, and stores differ in what they answer then.
fn abort_upload(bucket: &Bucket, path: &str, id: String) {
    let _ = bucket.request(path, async move |client, key| client.abort_multipart(&key, &id).await);
}

fn superseded() -> io::Error {
    invalid("another save to this folder has taken over")
}

pub(super) struct PendingSave {
    bucket: Bucket,
    ticket: Ticket,
    marker: Marker,
    is_settled: bool,
}

impl PendingSave {
    pub(super) fn begin(bucket: Bucket, folder: &str, mode: SaveMode) -> io::Result<Self> {
        if key(folder)?.is_root() {
            return Err(invalid("an output needs a folder of its own in the bucket")).at(folder);
        }
        if bucket.head(folder)?.is_some() && !bucket.has_folder(folder)? {
            return Err(invalid("it is a file, and an output is a folder")).at(folder);
        }
        if mode != SaveMode::Overwrite && bucket.has_folder(folder)? {
            return Err(already_exists(folder));
        }
        if let Some(abandoned) = Marker::load(&bucket, folder)? {
            settle(&bucket, folder, &abandoned)?;
        }
        let ticket = Ticket::new(folder, mode);
        let had_success = bucket.head(&join(folder, SUCCESS))?.is_some();
        let overwrites = mode == SaveMode::Overwrite;
        let marker =
            Marker { version: FORMAT_VERSION, save: ticket.id.clone(), committed: false, had_success, overwrites };
        marker.store(&bucket, folder)?;
        Ok(Self { bucket, ticket, marker, is_settled: false })
    }

    /// The marker as the store has it, if it is still this save's.
    fn stored_marker(&self) -> io::Result<Marker> {
        let marker = Marker::load(&self.bucket, &self.ticket.folder)?;
        marker.filter(|marker| marker.save == self.ticket.id).ok_or_else(superseded).at(&self.ticket.folder)
    }

    fn complete_uploads(&self, files: Vec<Staged>) -> io::Result<()> {
        let mut completions = Vec::new();
        for Staged { name, handle, parts, .. } in files {
            let (client, key) = (self.bucket.client.clone(), key(&join(&self.ticket.folder, &name))?);
            completions.push(async move {
                if parts.is_empty() {
                    client.abort_multipart(&key, &handle).await?;
                    return client.put(&key, PutPayload::new()).await.map(drop);
                }
                let parts = parts.into_iter().map(|content_id| PartId { content_id }).collect();
                match client.complete_multipart(&key, &handle, parts).await {
                    // The first answer may have been lost, and only this upload can have made this object.
                    Err(error) if client.head(&key).await.is_err() => Err(error),
                    _ => Ok(()),
                }
            });
        }
        wait(stream::iter(completions).buffer_unordered(CONCURRENT_REQUESTS).try_collect()).at(&self.ticket.folder)
    }
}

impl Save for PendingSave {
    fn ticket(&self) -> &Ticket {
        &self.ticket
    }

    fn commit(mut self: Box<Self>, files: Vec<Staged>) -> io::Result<()> {
        let folder = &self.ticket.folder;
        self.stored_marker()?;
        // The save's own uploads do not show until they are completed.
        if !self.marker.overwrites && !files_and_notes(&self.bucket, folder)?.0.is_empty() {
            return Err(already_exists(folder));
        }
        self.bucket.delete([join(folder, SUCCESS)])?;
        self.complete_uploads(files)?;
        self.stored_marker()?;
        self.marker.committed = true;
        self.marker.store(&self.bucket, folder)?;
        settle(&self.bucket, folder, &self.marker)?;
        self.is_settled = true;
        Ok(())
    }
}

impl Drop for PendingSave {
    fn drop(&mut self) {
        // The stored marker decides, because a write that seemed to fail may have been the commit.
        if !self.is_settled
            && let Err(error) =
                self.stored_marker().and_then(|marker| settle(&self.bucket, &self.ticket.folder, &marker))
        {
            tracing::warn!("cannot clear up after a failed save: {error}");
        }
    }
}

/// All that is below a folder but its marker, with the notes of uploads set apart.
fn files_and_notes(bucket: &Bucket, folder: &str) -> io::Result<(Vec<String>, Vec<String>)> {
    let (pending, uploads) = (join(folder, PENDING), format!("{folder}/{UPLOADS}/"));
    let objects = bucket.descendants(folder)?.into_iter().filter(|path| *path != pending);
    Ok(objects.partition(|path| !path.starts_with(&uploads)))
}

/// Leaves a folder with just the files that its marker admits, and no marker. It can be stopped and run again.
fn settle(bucket: &Bucket, folder: &str, marker: &Marker) -> io::Result<()> {
    let (files, notes) = files_and_notes(bucket, folder)?;
    let completed: HashSet<&str> = files.iter().map(|path| file_name(path)).collect();
    for note in notes.iter().filter(|note| !completed.contains(file_name(note))) {
        if let Some((name, id)) = bucket.get(note)?.and_then(|json| serde_json::from_slice::<(String, _)>(&json).ok()) {
            abort_upload(bucket, &join(folder, &name), id);
        }
    }
    bucket.delete(files.iter().filter(|path| !marker.admits(path)).cloned().chain(notes))?;
    if marker.committed || marker.had_success {
        bucket.put(&join(folder, SUCCESS), Vec::new())?;
    }
    bucket.delete([join(folder, PENDING)])
}

pub(super) fn is_unfinished(bucket: &Bucket, folder: &str) -> io::Result<bool> {
    for output in possible_outputs(&join(folder, PENDING)) {
        if Marker::load(bucket, output)?.is_some_and(|marker| !marker.committed && !marker.had_success) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Lists files, and leaves out those that the markers above them do not admit.
pub(super) fn committed(
    bucket: &Bucket,
    list: &dyn Fn() -> io::Result<Vec<FileStatus>>,
) -> io::Result<Vec<FileStatus>> {
    let mut files = list()?;
    for _ in 0..10 {
        let mut markers = HashMap::new();
        for folder in files.iter().flat_map(|file| possible_outputs(&file.path)).collect::<BTreeSet<_>>() {
            markers.extend(Marker::load(bucket, folder)?.map(|marker| (folder.to_owned(), marker)));
        }
        // A listing takes time, so it may have caught part of a save whose marker has changed since.
        if !markers.is_empty() || files.iter().any(|file| save_of(&file.path).is_some()) {
            let earlier = std::mem::replace(&mut files, list()?);
            if earlier != files {
                continue;
            }
        }
        files.retain(|file| {
            possible_outputs(&file.path)
                .filter_map(|folder| markers.get(folder))
                .all(|marker| marker.admits(&file.path))
        });
        return Ok(files);
    }
    Err(io::Error::other("the files keep changing while they are listed")).at(&bucket.root)
}

/// The folders that a save could have had as its output if it wrote this file.
fn possible_outputs(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(parent(path), |folder| parent(folder).filter(|_| hive::is_partition(file_name(folder))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_marker_of_the_first_version_is_understood() {
        let json = br#"{"version":1,"save":"0123456789abcdef","committed":true,"had_success":false,"overwrites":true}"#;
        let marker = Marker::parse(json).unwrap();
        assert!(marker.admits("s3://b/out/day=1/part-00000-0123456789abcdef-7-0.csv"));
        assert!(!marker.admits("s3://b/out/part-00000-fedcba9876543210-7-0.csv"));
        assert!(!marker.admits("s3://b/out/other.csv"));
        assert!(Marker { overwrites: false, ..marker }.admits("s3://b/out/other.csv"));
    }
}
