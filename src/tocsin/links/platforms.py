"""Domains under which strangers publish, beyond those in the public suffix list, and what sort each is."""

from enum import IntEnum


class Platform(IntEnum):
    NONE = 0
    HOSTING = 1
    """Anyone can have a subdomain."""
    DYNAMIC_DNS = 2
    SHORTENER = 3
    PAGES = 4
    """Anyone can have a path: forms, shared files, profile pages and content gateways."""


def _all(platform: Platform, domains: str) -> dict[str, Platform]:
    return dict.fromkeys(domains.split(), platform)


EVERYDAY = _all(
    Platform.SHORTENER,
    "bit.ly t.co tinyurl.com goo.gl ow.ly buff.ly lnkd.in youtu.be amzn.to aka.ms fb.me wa.me t.me is.gd apple.co g.co",
) | _all(
    Platform.PAGES,
    """docs.google.com drive.google.com forms.gle forms.office.com onedrive.live.com 1drv.ms dropbox.com box.com
    linktr.ee wetransfer.com we.tl notion.so canva.com discord.gg""",
)
"""Platforms that ordinary mail is full of, although lists of legitimate sites hardly have them."""

TENANT_SUFFIXES = _all(
    Platform.HOSTING,
    """weebly.com weeblysite.com wordpress.com godaddysites.com 000webhostapp.com webcindario.com myportfolio.com
    square.site mystrikingly.com jimdofree.com jimdosite.com site123.me yolasite.com webnode.page webnode.com ucoz.net
    ucoz.com ukit.me tilda.ws glitch.me repl.co surge.sh neocities.org tumblr.com substack.com medium.com over-blog.com
    livejournal.com altervista.org start.page w3spaces.com webwave.dev mybluehost.me hostingersite.com cprapid.com
    epizy.com rf.gd infinityfreeapp.com wuaze.com great-site.net 42web.io byethost.com atwebpages.com ct.ws free.nf
    kesug.com infy.uk liveblog365.com sharepoint.com zendesk.com freshdesk.com atlassian.net gitbook.io bitbucket.io
    teachable.com systeme.io hubspotpagebuilder.com hs-sites.com mailchimpsites.com brizy.site odoo.com zohosites.com
    company.site business.site bigcartel.com clickfunnels.com squarespace.com wix.com tripod.com fc2.com tistory.com
    blogspot.fr blogspot.de blogspot.co.uk blogspot.in blogspot.com.br blogspot.com.es blogspot.it blogspot.ca
    myfreesites.net sitey.me hpage.com simdif.com boxmode.io mobirisesite.com flazio.com renderforestsites.com
    swtest.ru tw1.ru xsph.ru beget.tech justns.ru temp.swtest.ru serveo.net loca.lt on-fleek.app 4everland.app
    web.core.windows.net blob.core.windows.net backblazeb2.com myqcloud.com aliyuncs.com""",
) | _all(
    Platform.DYNAMIC_DNS,
    """duckdns.org ddns.net no-ip.org no-ip.com no-ip.biz hopto.org zapto.org sytes.net serveftp.com servehttp.com
    myftp.org myftp.biz redirectme.net myvnc.com 3utilities.com bounceme.net ddnsking.com gotdns.ch dyndns.org dynu.net
    dynu.com dynv6.net mooo.com chickenkiller.com crabdance.com ignorelist.com strangled.net twilightparadox.com
    dns-dynamic.net cloudns.net cloudns.biz cloudns.ch cloudns.nz changeip.org changeip.net dns04.com dns05.com
    dynamic-dns.net wikaba.com mrbasic.com mrface.com mefound.com otzo.com zzux.com 4pu.com 4dq.com itsaol.com
    onedumb.com dumb1.com x24hr.com misecure.com serveuser.com serveusers.com qpoe.com toh.info work.gd linkpc.net
    publicvm.com run.place line.pm ydns.eu dnset.com freeddns.org ddnsfree.com nip.io sslip.io xip.io""",
)
"""These are read as public suffixes, so that a tenant is not taken for its landlord."""

PLATFORMS = (
    TENANT_SUFFIXES
    | EVERYDAY
    | _all(
        Platform.SHORTENER,
        """cutt.ly rebrand.ly rb.gy t.ly s.id v.gd tiny.cc shorturl.at short.gy bit.do adf.ly bl.ink soo.gd clck.ru
        u.to x.gd urlz.fr lc.cx reurl.cc ppt.cc lihi.cc pse.is shorturl.asia tiny.one rotf.lol surl.li goo.su gg.gg
        han.gl ln.run snip.ly linkr.it did.li 2u.pw shrtco.de qrco.de q-r.to ead.me me-qr.com qrs.ly qr.net qrfy.io
        flowcode.com flowto.it scnv.io wl.co vk.cc hubs.ly trib.al dlvr.it ift.tt bitly.com bitly.ws tr.ee""",
    )
    | _all(
        Platform.PAGES,
        """sites.google.com script.google.com storage.googleapis.com firebasestorage.googleapis.com ipfs.io
        cloudflare-ipfs.com gateway.pinata.cloud telegra.ph jotform.com typeform.com hsforms.com formstack.com
        tally.so wufoo.com 123formbuilder.com paperform.co campaign-archive.com mailchi.mp express.adobe.com
        new.express.adobe.com indd.adobe.com sway.office.com linkin.bio bio.link bio.site beacons.ai taplink.cc msha.ke
        flow.page solo.to campsite.bio lnk.bio keap.app heylink.me about.me pastebin.com mediafire.com mega.nz
        s3.amazonaws.com raw.githubusercontent.com cdn.discordapp.com padlet.com flipsnack.com issuu.com""",
    )
)
