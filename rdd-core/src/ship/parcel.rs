//! A graph of handles as bytes: a list of items, each after those that it refers to.
#![allow(unsafe_code)]

use std::{any::Any, path::PathBuf, sync::Arc, vec};

use firesteel_shuffle::codec::{self, Record};
use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::{
    capture::{self, AnyHandle, Handle},
    code::Code,
};
use crate::{
    call_site::CallSite,
    error::{Error, Result},
    ids::ValueId,
};

/// What a [`Handle`] points to. `unpack` must read what `pack` wrote, in the same order.
pub(crate) trait Ship: Send + Sync + Sized + 'static {
    /// Whether this is an RDD, which is checked once on its own and not again with each of its children.
    const IS_CHECKED_APART: bool = false;

    fn pack(&self, packer: &mut Packer) -> Result<()>;

    fn unpack(unpacker: &mut Unpacker) -> Result<Self>;
}

/// The process that a parcel is opened in.
pub(crate) trait Host: Send + Sync {
    /// The one copy of a value in this process, which `create` makes if there is none yet.
    fn resident(
        &self,
        id: ValueId,
        create: &dyn Fn() -> Result<Arc<dyn Any + Send + Sync>>,
    ) -> Result<Arc<dyn Any + Send + Sync>>;

    /// One part of a value, from the driver.
    fn fetch(&self, id: ValueId, part: usize) -> Result<Vec<u8>>;

    /// Where its scratch folders go.
    fn scratch_roots(&self) -> &[PathBuf];
}

/// [`Ship`] with its type erased.
pub(super) trait Packable: Any + Send + Sync {
    fn to_packer(&self) -> Result<Packer>;

    fn is_checked_apart(&self) -> bool;

    fn handle_bits(self: Arc<Self>) -> *const ();
}

impl<S: Ship> Packable for S {
    fn to_packer(&self) -> Result<Packer> {
        let unpack = Code::of(|unpacker| Ok::<AnyHandle, Error>(Arc::new(S::unpack(unpacker)?)));
        Packer::of_item(unpack, &|packer| self.pack(packer))
    }

    fn is_checked_apart(&self) -> bool {
        S::IS_CHECKED_APART
    }

    fn handle_bits(self: Arc<Self>) -> *const () {
        capture::bits_of(self)
    }
}

/// What becomes of a closure or struct of handles once it is rebuilt.
pub(super) trait Unpack<F> {
    type Output: 'static;

    fn finish(rebuilt: F, unpacker: &mut Unpacker) -> Result<Self::Output>;
}

struct AsItIs;

impl<F: 'static> Unpack<F> for AsItIs {
    type Output = F;

    fn finish(rebuilt: F, _: &mut Unpacker) -> Result<F> {
        Ok(rebuilt)
    }
}

/// Gathers one item's fields and the handles that it refers to.
#[derive(Default)]
pub(crate) struct Packer {
    fields: Vec<ByteBuf>,
    children: Vec<AnyHandle>,
}

impl Packer {
    fn of_item(unpack: Result<Code>, pack: &dyn Fn(&mut Self) -> Result<()>) -> Result<Self> {
        let mut packer = Self::default();
        packer.function(unpack)?;
        pack(&mut packer).map(|()| packer)
    }

    pub(crate) fn value<T: Record>(&mut self, value: &T) -> Result<()> {
        self.fields.push(codec::encode_checked(value)?.into());
        Ok(())
    }

    /// Packs a closure or struct of nothing but handles, to be unpacked as what `U` makes of it. `site` is blamed for
    /// anything else in it.
    pub(super) fn handles_for<F: Clone, U: Unpack<F>>(&mut self, value: &F, site: &CallSite) -> Result<()> {
        // Naming the function that rebuilds it means that it cannot be unpacked as any other type.
        let rebuild = Code::of(|unpacker: &mut Unpacker| {
            // SAFETY: this function is named only here, so these handles were taken from a value of this type.
            U::finish(unsafe { capture::put_together::<F>(&unpacker.children(size_of::<F>())) }, unpacker)
        });
        self.captures(capture::take_apart(value), site, rebuild)
    }

    fn captures(&mut self, handles: Option<Vec<AnyHandle>>, site: &CallSite, rebuild: Result<Code>) -> Result<()> {
        self.children.extend(handles.ok_or_else(|| Error::Unshippable { site: site.clone() })?);
        self.function(rebuild)
    }

    /// Packs a handle, or a struct of them, of the engine's own.
    pub(crate) fn handle<H: Clone + 'static>(&mut self, handle: &H) -> Result<()> {
        self.handles_for::<H, AsItIs>(handle, &CallSite::current("a handle"))
    }

    /// Packs a function, for [`Unpacker::call`] to run on the fields that follow.
    fn function(&mut self, function: Result<Code>) -> Result<()> {
        self.fields.push(codec::encode(&function?)?.into());
        Ok(())
    }
}

/// Hands back one item's fields and handles. Only [`unpack`] makes one, so its contents can be trusted.
pub(crate) struct Unpacker {
    fields: vec::IntoIter<ByteBuf>,
    children: vec::IntoIter<AnyHandle>,
    host: Arc<dyn Host>,
}

impl Unpacker {
    pub(crate) fn value<T: Record>(&mut self) -> Result<T> {
        Ok(codec::decode(&self.fields.next().expect("an item unpacks the fields that it packed"))?)
    }

    /// Unpacks what [`Packer::handle`] packed.
    pub(crate) fn handles<F: 'static>(&mut self) -> Result<F> {
        self.call()
    }

    pub(super) fn call<R: 'static>(&mut self) -> Result<R> {
        let code: Code = self.value()?;
        // SAFETY: the caller of `unpack` has promised that the parcel was packed by this executable.
        unsafe { code.call(self) }
    }

    /// The handles that make up a value of this many bytes.
    fn children(&mut self, bytes: usize) -> Vec<AnyHandle> {
        self.children.by_ref().take(bytes / size_of::<usize>()).collect()
    }

    pub(crate) fn host(&self) -> &Arc<dyn Host> {
        &self.host
    }
}

#[derive(Serialize, Deserialize)]
struct Item {
    fields: Vec<ByteBuf>,
    /// Places in the parcel.
    children: Vec<usize>,
}

fn identity(handle: &AnyHandle) -> usize {
    Arc::as_ptr(handle).addr()
}

/// Packs everything that `root` refers to, each thing once.
pub(crate) fn pack<S: Ship>(root: &Handle<S>) -> Result<Vec<u8>> {
    let mut items = Vec::new();
    // The handles are kept so that none of their addresses is reused.
    let mut places = HashMap::<usize, (usize, AnyHandle)>::default();
    let mut stack: Vec<(AnyHandle, Option<Packer>)> = vec![(root.0.clone(), None)];
    while let Some((handle, packer)) = stack.pop() {
        if let Some(Packer { fields, children }) = packer {
            let children = children.iter().map(|child| places[&identity(child)].0).collect();
            places.insert(identity(&handle), (items.len(), handle));
            items.push(Item { fields, children });
        } else if !places.contains_key(&identity(&handle)) {
            let packer = handle.to_packer()?;
            let children = packer.children.clone();
            stack.push((handle, Some(packer)));
            stack.extend(children.into_iter().map(|child| (child, None)));
        }
    }
    Ok(codec::encode(&items)?)
}

/// Makes sure that `value` can be packed, leaving out any RDDs that it refers to.
pub(crate) fn check(value: &impl Ship) -> Result<()> {
    check_items(&|packer| value.pack(packer))
}

fn check_items(pack: &dyn Fn(&mut Packer) -> Result<()>) -> Result<()> {
    let mut packer = Packer::default();
    pack(&mut packer)?;
    let mut waiting = packer.children;
    while let Some(handle) = waiting.pop() {
        if !handle.is_checked_apart() {
            waiting.extend(handle.to_packer()?.children);
        }
    }
    Ok(())
}

/// # Safety
/// `bytes` must be what [`pack`] returned in a process that runs the same executable. Other bytes can run any code.
pub(crate) unsafe fn unpack<S: Ship>(bytes: &[u8], host: Arc<dyn Host>) -> Result<Handle<S>> {
    let mut built = Vec::<AnyHandle>::new();
    for Item { fields, children } in codec::decode::<Vec<Item>>(bytes)? {
        let children: Vec<_> = children.into_iter().map(|place| built[place].clone()).collect();
        let mut unpacker = Unpacker { fields: fields.into_iter(), children: children.into_iter(), host: host.clone() };
        built.push(unpacker.call()?);
    }
    let root = built.pop().and_then(|root| (root as Arc<dyn Any + Send + Sync>).downcast().ok());
    root.map(Handle).ok_or_else(|| Error::Io("a parcel does not hold what was expected".into()))
}
